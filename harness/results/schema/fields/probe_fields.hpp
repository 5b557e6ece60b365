#pragma once

#include "results/schema/fields/field.hpp"
#include "results/schema/probes.hpp"
#include "results/schema/result.hpp"

// Of the probes' and the prediction's results.
namespace ddpbench {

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
  DDPBENCH_FIELD(groups);
  DDPBENCH_FIELD(network);
  DDPBENCH_FIELD(paths);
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

void fields(auto&& visit, DataLoaderRate& value) {
  DDPBENCH_FIELD(workers);
  DDPBENCH_FIELD(images_per_s);
  DDPBENCH_FIELD(basis);
  DDPBENCH_FIELD(why_not_measured);
}

void fields(auto&& visit, LayoutRates& value) {
  DDPBENCH_FIELD(layout);
  DDPBENCH_FIELD(warm);
  DDPBENCH_FIELD(cold);
}

void fields(auto&& visit, LoaderStudy& value) {
  DDPBENCH_FIELD(warm);
  DDPBENCH_FIELD(cold);
  DDPBENCH_FIELD(copy_ms);
  DDPBENCH_FIELD(usable_cores);
  DDPBENCH_FIELD(target_images_per_s);
  DDPBENCH_FIELD(target_basis);
  DDPBENCH_FIELD(cores_needed);
  DDPBENCH_FIELD(headroom);
  DDPBENCH_FIELD(dataloader_headroom);
  DDPBENCH_FIELD(dataloader);
  DDPBENCH_FIELD(layouts);
}

void fields(auto&& visit, PredictedStep& value) {
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(step_ms);
  DDPBENCH_FIELD(step_ms_range);
  DDPBENCH_FIELD(samples_per_s);
  DDPBENCH_FIELD(samples_per_s_range);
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
  DDPBENCH_FIELD(data_wait_ms);
  DDPBENCH_FIELD(link);
  DDPBENCH_FIELD(latency_us);
  DDPBENCH_FIELD(bandwidth_gb_per_s);
  DDPBENCH_FIELD(assumptions);
  DDPBENCH_FIELD(rows);
  DDPBENCH_FIELD(unit);
}

}  // namespace ddpbench
