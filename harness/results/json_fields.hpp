#pragma once

#include "results/epochs.hpp"
#include "results/profile.hpp"
#include "results/result.hpp"
#include "results/timers.hpp"

// The JSON name of every stored member, in file order. Reading and writing both walk these lists.
// A field may be added to a released format only if it can be absent: an optional or a container.
namespace ddpbench {

#define DDPBENCH_FIELD(member) visit(#member, value.member)

void fields(auto&& visit, GpuInfo& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(pci_bus_id);
  DDPBENCH_FIELD(capability);
  DDPBENCH_FIELD(memory_mib);
  DDPBENCH_FIELD(power_limit_w);
  DDPBENCH_FIELD(default_power_limit_w);
  DDPBENCH_FIELD(max_sm_clock_mhz);
  DDPBENCH_FIELD(max_memory_clock_mhz);
  DDPBENCH_FIELD(pcie_generation);
  DDPBENCH_FIELD(pcie_width);
  DDPBENCH_FIELD(max_pcie_generation);
  DDPBENCH_FIELD(max_pcie_width);
  DDPBENCH_FIELD(nvlinks);
  DDPBENCH_FIELD(peer_access);
  DDPBENCH_FIELD(numa_node);
}

void fields(auto&& visit, StorageInfo& value) {
  DDPBENCH_FIELD(file_system);
  DDPBENCH_FIELD(rotational);
}

void fields(auto&& visit, RankCpus& value) {
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(affinity);
  DDPBENCH_FIELD(affinity_cores);
  DDPBENCH_FIELD(quota_cores);
  DDPBENCH_FIELD(usable_cores);
}

void fields(auto&& visit, HostInfo& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(os);
  DDPBENCH_FIELD(cpu_model);
  DDPBENCH_FIELD(cpu_cores);
  DDPBENCH_FIELD(cpu_threads);
  DDPBENCH_FIELD(numa_nodes);
  DDPBENCH_FIELD(ram_mib);
  DDPBENCH_FIELD(shm_free_mib);
  DDPBENCH_FIELD(driver);
  DDPBENCH_FIELD(gpus);
  DDPBENCH_FIELD(data_storage);
  DDPBENCH_FIELD(nccl_settings);
  DDPBENCH_FIELD(ranks);
}

void fields(auto&& visit, Machine& value) { DDPBENCH_FIELD(hosts); }

void fields(auto&& visit, Inventory& value) {
  DDPBENCH_FIELD(machine);
  DDPBENCH_FIELD(software);
  DDPBENCH_FIELD(warnings);
}

void fields(auto&& visit, Range& value) {
  DDPBENCH_FIELD(mean);
  DDPBENCH_FIELD(min);
  DDPBENCH_FIELD(max);
}

void fields(auto&& visit, Telemetry& value) {
  DDPBENCH_FIELD(samples);
  DDPBENCH_FIELD(seconds);
  DDPBENCH_FIELD(sm_clock_mhz);
  DDPBENCH_FIELD(memory_clock_mhz);
  DDPBENCH_FIELD(power_w);
  DDPBENCH_FIELD(temperature_c);
  DDPBENCH_FIELD(energy_j);
  DDPBENCH_FIELD(throttled);
  DDPBENCH_FIELD(pcie_generation);
  DDPBENCH_FIELD(pcie_width);
  DDPBENCH_FIELD(cpu_cores_used);
}

void fields(auto&& visit, StepTimes& value) {
  DDPBENCH_FIELD(mean);
  DDPBENCH_FIELD(p50);
  DDPBENCH_FIELD(p95);
  DDPBENCH_FIELD(p99);
  DDPBENCH_FIELD(max);
}

void fields(auto&& visit, DataWait& value) {
  DDPBENCH_FIELD(mean);
  DDPBENCH_FIELD(worst_rank);
}

void fields(auto&& visit, Loss& value) {
  DDPBENCH_FIELD(first);
  DDPBENCH_FIELD(last);
}

void fields(auto&& visit, Summary& value) {
  DDPBENCH_FIELD(world_size);
  DDPBENCH_FIELD(batch_size);
  DDPBENCH_FIELD(global_batch);
  DDPBENCH_FIELD(steps);
  DDPBENCH_FIELD(images_per_s);
  DDPBENCH_FIELD(images_per_s_ci95);
  DDPBENCH_FIELD(ci_basis);
  DDPBENCH_FIELD(step_ms);
  DDPBENCH_FIELD(data_wait_ms);
  DDPBENCH_FIELD(loss);
  DDPBENCH_FIELD(replicas_agree);
  DDPBENCH_FIELD(skipped_updates);
  DDPBENCH_FIELD(gflop_per_image);
}

void fields(auto&& visit, HostLead& value) {
  DDPBENCH_FIELD(forward);
  DDPBENCH_FIELD(backward);
  DDPBENCH_FIELD(optimizer);
}

void fields(auto&& visit, DecodedBy& value) {
  DDPBENCH_FIELD(hardware);
  DDPBENCH_FIELD(cuda);
  DDPBENCH_FIELD(cpu);
}

void fields(auto&& visit, RankLoader& value) {
  DDPBENCH_FIELD(workers);
  DDPBENCH_FIELD(read_ms);
  DDPBENCH_FIELD(decode_ms);
  DDPBENCH_FIELD(augment_ms);
  DDPBENCH_FIELD(cpu_ms);
  DDPBENCH_FIELD(file_kib);
  DDPBENCH_FIELD(decoded_by);
}

void fields(auto&& visit, RankResult& value) {
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(host);
  DDPBENCH_FIELD(device);
  DDPBENCH_FIELD(gpu);
  DDPBENCH_FIELD(step_ms);
  DDPBENCH_FIELD(ledger_ms);
  DDPBENCH_FIELD(host_lead_ms);
  DDPBENCH_FIELD(host_bound);
  DDPBENCH_FIELD(data_copy_ms);
  DDPBENCH_FIELD(sync_bn_queued_ms);
  DDPBENCH_FIELD(host_clock_step_ms);
  DDPBENCH_FIELD(peak_allocated_mib);
  DDPBENCH_FIELD(peak_reserved_mib);
  DDPBENCH_FIELD(peak_host_mib);
  DDPBENCH_FIELD(telemetry);
  DDPBENCH_FIELD(loader);
  DDPBENCH_FIELD(paused_ms);
  DDPBENCH_FIELD(step_ms_by_fifth);
}

void fields(auto&& visit, Bucket& value) {
  DDPBENCH_FIELD(bytes);
  DDPBENCH_FIELD(ready_ms);
  DDPBENCH_FIELD(transfer_ms);
}

void fields(auto&& visit, AllReduce& value) {
  DDPBENCH_FIELD(transport);
  DDPBENCH_FIELD(bytes_per_step);
  DDPBENCH_FIELD(total_ms);
  DDPBENCH_FIELD(exposed_ms);
  DDPBENCH_FIELD(bus_gb_per_s);
  DDPBENCH_FIELD(buckets);
  DDPBENCH_FIELD(sync_bn_collectives);
}

void fields(auto&& visit, LoaderReport& value) {
  DDPBENCH_FIELD(workers);
  DDPBENCH_FIELD(images);
  DDPBENCH_FIELD(classes);
  DDPBENCH_FIELD(size_mib);
  DDPBENCH_FIELD(stall_share);
  DDPBENCH_FIELD(stalled_steps);
  DDPBENCH_FIELD(longest_stall_ms);
  DDPBENCH_FIELD(corrupt_images);
  DDPBENCH_FIELD(corrupt_files);
}

void fields(auto&& visit, Warmup& value) {
  DDPBENCH_FIELD(steps);
  DDPBENCH_FIELD(seconds);
  DDPBENCH_FIELD(settled);
}

void fields(auto&& visit, Finding& value) {
  DDPBENCH_FIELD(cause);
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(cost_ms);
  DDPBENCH_FIELD(evidence);
  DDPBENCH_FIELD(remedy);
  DDPBENCH_FIELD(flags);
  DDPBENCH_FIELD(pytorch);
}

void fields(auto&& visit, PrintedSteps& value) {
  DDPBENCH_FIELD(count);
  DDPBENCH_FIELD(steps_each);
  DDPBENCH_FIELD(mean_ms);
  DDPBENCH_FIELD(min_ms);
  DDPBENCH_FIELD(p25_ms);
  DDPBENCH_FIELD(p50_ms);
  DDPBENCH_FIELD(max_ms);
  DDPBENCH_FIELD(deviation_ms);
  DDPBENCH_FIELD(data_ms);
}

void fields(auto&& visit, ImportedLog& value) {
  DDPBENCH_FIELD(file);
  DDPBENCH_FIELD(format);
  DDPBENCH_FIELD(run);
  DDPBENCH_FIELD(step_lines);
  DDPBENCH_FIELD(logging_ranks);
  DDPBENCH_FIELD(epochs);
  DDPBENCH_FIELD(first_step);
  DDPBENCH_FIELD(last_step);
  DDPBENCH_FIELD(steps_per_epoch);
  DDPBENCH_FIELD(running_step_ms);
  DDPBENCH_FIELD(running_data_ms);
  DDPBENCH_FIELD(late_step_ms);
  DDPBENCH_FIELD(late_data_ms);
  DDPBENCH_FIELD(printed);
  DDPBENCH_FIELD(overflow_lines);
  DDPBENCH_FIELD(images_per_s_per_rank);
  DDPBENCH_FIELD(inferred);
  DDPBENCH_FIELD(given);
}

void fields(auto&& visit, CollectiveRow& value) {
  DDPBENCH_FIELD(bytes);
  DDPBENCH_FIELD(time_us);
  DDPBENCH_FIELD(algorithm_gb_per_s);
  DDPBENCH_FIELD(bus_gb_per_s);
  DDPBENCH_FIELD(iterations);
}

void fields(auto&& visit, PairLink& value) {
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(latency_us);
  DDPBENCH_FIELD(bytes);
  DDPBENCH_FIELD(bus_gb_per_s);
}

void fields(auto&& visit, HostCopy& value) {
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(bytes);
  DDPBENCH_FIELD(alone_gb_per_s);
  DDPBENCH_FIELD(together_gb_per_s);
}

void fields(auto&& visit, CollectiveSweep& value) {
  DDPBENCH_FIELD(operation);
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(hosts);
  DDPBENCH_FIELD(rows);
  DDPBENCH_FIELD(transport);
  DDPBENCH_FIELD(sums_correct);
  DDPBENCH_FIELD(buckets);
  DDPBENCH_FIELD(sync_bn_all_gather);
  DDPBENCH_FIELD(pairs);
  DDPBENCH_FIELD(host_to_device);
}

void fields(auto&& visit, LoaderPoint& value) {
  DDPBENCH_FIELD(workers);
  DDPBENCH_FIELD(images);
  DDPBENCH_FIELD(images_per_s);
  DDPBENCH_FIELD(rank_images_per_s);
  DDPBENCH_FIELD(read_ms);
  DDPBENCH_FIELD(decode_ms);
  DDPBENCH_FIELD(augment_ms);
  DDPBENCH_FIELD(cpu_ms);
  DDPBENCH_FIELD(read_mb_per_s);
}

void fields(auto&& visit, LoaderStudy& value) {
  DDPBENCH_FIELD(warm);
  DDPBENCH_FIELD(cold);
  DDPBENCH_FIELD(copy_ms);
  DDPBENCH_FIELD(usable_cores);
  DDPBENCH_FIELD(target_images_per_s);
  DDPBENCH_FIELD(target_basis);
  DDPBENCH_FIELD(cores_needed);
}

void fields(auto&& visit, PredictedStep& value) {
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(step_ms);
  DDPBENCH_FIELD(step_ms_range);
  DDPBENCH_FIELD(images_per_s);
  DDPBENCH_FIELD(images_per_s_range);
  DDPBENCH_FIELD(efficiency);
  DDPBENCH_FIELD(allreduce_total_ms);
  DDPBENCH_FIELD(allreduce_exposed_ms);
  DDPBENCH_FIELD(sync_bn_ms);
  DDPBENCH_FIELD(broadcast_ms);
  DDPBENCH_FIELD(peer_wait_ms);
}

void fields(auto&& visit, Prediction& value) {
  DDPBENCH_FIELD(measured_ranks);
  DDPBENCH_FIELD(measured_step_ms);
  DDPBENCH_FIELD(own_work_ms);
  DDPBENCH_FIELD(link);
  DDPBENCH_FIELD(latency_us);
  DDPBENCH_FIELD(bandwidth_gb_per_s);
  DDPBENCH_FIELD(assumptions);
  DDPBENCH_FIELD(rows);
}

void fields(auto&& visit, EpochRow& value) {
  DDPBENCH_FIELD(epoch);
  DDPBENCH_FIELD(train_s);
  DDPBENCH_FIELD(images_per_s);
  DDPBENCH_FIELD(data_wait_s);
  DDPBENCH_FIELD(loss);
  DDPBENCH_FIELD(lr);
  DDPBENCH_FIELD(validation_s);
  DDPBENCH_FIELD(validated_images);
  DDPBENCH_FIELD(top1_percent);
  DDPBENCH_FIELD(top5_percent);
  DDPBENCH_FIELD(elapsed_s);
}

void fields(auto&& visit, JobPhase& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(calls);
  DDPBENCH_FIELD(mean_s);
  DDPBENCH_FIELD(deviation_s);
  DDPBENCH_FIELD(total_s);
  DDPBENCH_FIELD(share);
}

void fields(auto&& visit, TimeToAccuracy& value) {
  DDPBENCH_FIELD(top1_percent);
  DDPBENCH_FIELD(epoch);
  DDPBENCH_FIELD(with_startup_s);
  DDPBENCH_FIELD(without_startup_s);
  DDPBENCH_FIELD(training_s);
}

void fields(auto&& visit, EpochReport& value) {
  DDPBENCH_FIELD(steps_per_epoch);
  DDPBENCH_FIELD(rows);
  DDPBENCH_FIELD(phases);
  DDPBENCH_FIELD(target);
}

void fields(auto&& visit, KernelTime& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(kind);
  DDPBENCH_FIELD(calls);
  DDPBENCH_FIELD(ms);
}

void fields(auto&& visit, KernelTotals& value) {
  DDPBENCH_FIELD(kernels);
  DDPBENCH_FIELD(kernel_ms);
  DDPBENCH_FIELD(tensor_core_ms);
  DDPBENCH_FIELD(layout_ms);
  DDPBENCH_FIELD(communication_ms);
  DDPBENCH_FIELD(gap_ms);
  DDPBENCH_FIELD(host_syncs);
}

void fields(auto&& visit, PhaseProfile& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(totals);
  DDPBENCH_FIELD(top_kernels);
}

void fields(auto&& visit, LayerProfile& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(forward_ms);
  DDPBENCH_FIELD(backward_ms);
  DDPBENCH_FIELD(top_kernels);
}

void fields(auto&& visit, HostSync& value) {
  DDPBENCH_FIELD(phase);
  DDPBENCH_FIELD(caller);
  DDPBENCH_FIELD(calls);
  DDPBENCH_FIELD(ms);
}

void fields(auto&& visit, RankProfile& value) {
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(step_ms);
  DDPBENCH_FIELD(totals);
}

void fields(auto&& visit, Profile& value) {
  DDPBENCH_FIELD(steps);
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(phases);
  DDPBENCH_FIELD(layers);
  DDPBENCH_FIELD(host_syncs);
}

void fields(auto&& visit, TimerRow& value) {
  DDPBENCH_FIELD(phase);
  DDPBENCH_FIELD(unsynchronised_ms);
  DDPBENCH_FIELD(synchronised_ms);
  DDPBENCH_FIELD(events_ms);
  DDPBENCH_FIELD(kernels_ms);
}

void fields(auto&& visit, TimerReport& value) {
  DDPBENCH_FIELD(steps);
  DDPBENCH_FIELD(phases);
  DDPBENCH_FIELD(total);
}

void fields(auto&& visit, Result& value) {
  DDPBENCH_FIELD(format_version);
  DDPBENCH_FIELD(status);
  DDPBENCH_FIELD(error);
  DDPBENCH_FIELD(source);
  DDPBENCH_FIELD(caveats);
  DDPBENCH_FIELD(warnings);
  DDPBENCH_FIELD(label);
  visit("case", value.case_name);
  DDPBENCH_FIELD(repeat);
  DDPBENCH_FIELD(started_at);
  DDPBENCH_FIELD(config);
  DDPBENCH_FIELD(precision_effective);
  DDPBENCH_FIELD(tuned_parts);
  DDPBENCH_FIELD(machine);
  DDPBENCH_FIELD(software);
  DDPBENCH_FIELD(startup_s);
  DDPBENCH_FIELD(warmup);
  DDPBENCH_FIELD(summary);
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(allreduce);
  DDPBENCH_FIELD(loader);
  DDPBENCH_FIELD(findings);
  DDPBENCH_FIELD(imported);
  DDPBENCH_FIELD(collectives);
  DDPBENCH_FIELD(loader_study);
  DDPBENCH_FIELD(prediction);
  DDPBENCH_FIELD(diagnosis);
  DDPBENCH_FIELD(epochs);
  DDPBENCH_FIELD(profile);
  DDPBENCH_FIELD(timers);
}

void fields(auto&& visit, SkippedCase& value) {
  visit("case", value.case_name);
  DDPBENCH_FIELD(reason);
}

void fields(auto&& visit, SweepIndex& value) {
  DDPBENCH_FIELD(format_version);
  DDPBENCH_FIELD(runs);
  DDPBENCH_FIELD(skipped);
  DDPBENCH_FIELD(configs);
}

#undef DDPBENCH_FIELD

}  // namespace ddpbench
