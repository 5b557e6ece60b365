#pragma once

#include "results/schema/fields/diagnosis_fields.hpp"
#include "results/schema/fields/extra_fields.hpp"
#include "results/schema/fields/machine_fields.hpp"
#include "results/schema/fields/probe_fields.hpp"
#include "results/schema/fields/rate_fields.hpp"
#include "results/schema/fields/traced_fields.hpp"
#include "results/schema/fields/watched_fields.hpp"
#include "results/schema/fields/workload_fields.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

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
  DDPBENCH_FIELD(unit);
  DDPBENCH_FIELD(samples_per_s);
  DDPBENCH_FIELD(samples_per_s_ci95);
  DDPBENCH_FIELD(ci_basis);
  DDPBENCH_FIELD(tokens_per_s);
  DDPBENCH_FIELD(step_ms);
  DDPBENCH_FIELD(data_wait_ms);
  DDPBENCH_FIELD(loss);
  DDPBENCH_FIELD(replicas_agree);
  DDPBENCH_FIELD(skipped_updates);
  DDPBENCH_FIELD(gflop_per_image);
  DDPBENCH_FIELD(parameters);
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
  DDPBENCH_FIELD(headroom);
  DDPBENCH_FIELD(dataloader_headroom);
  DDPBENCH_FIELD(dataloader);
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

void fields(auto&& visit, EpochStarts& value) {
  DDPBENCH_FIELD(count);
  DDPBENCH_FIELD(seconds_each);
  DDPBENCH_FIELD(data_seconds_each);
  DDPBENCH_FIELD(cost_ms);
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
  DDPBENCH_FIELD(fields);
  DDPBENCH_FIELD(unread_lines);
  DDPBENCH_FIELD(paused_intervals);
  DDPBENCH_FIELD(epoch_starts);
  DDPBENCH_FIELD(time_to_target_s);
}

void fields(auto&& visit, Result& value) {
  DDPBENCH_FIELD(format_version);
  DDPBENCH_FIELD(status);
  DDPBENCH_FIELD(error);
  DDPBENCH_FIELD(source);
  DDPBENCH_FIELD(producer);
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
  DDPBENCH_FIELD(outside_steps_s);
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
  DDPBENCH_FIELD(rates);
  DDPBENCH_FIELD(profile);
  DDPBENCH_FIELD(timers);
  DDPBENCH_FIELD(watched);
  DDPBENCH_FIELD(workload);
  DDPBENCH_FIELD(traced);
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

}  // namespace ddpbench
