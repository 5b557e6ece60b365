#pragma once

#include "results/schema/epochs.hpp"
#include "results/schema/fields/field.hpp"
#include "results/schema/profile.hpp"
#include "results/schema/timers.hpp"

// Of what epochs, a profile and the timers add to a result.
namespace ddpbench {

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

}  // namespace ddpbench
