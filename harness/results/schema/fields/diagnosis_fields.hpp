#pragma once

#include "results/schema/diagnosis.hpp"
#include "results/schema/fields/field.hpp"

namespace ddpbench {

void fields(auto&& visit, Experiment& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(folder);
  DDPBENCH_FIELD(changes);
  DDPBENCH_FIELD(status);
  DDPBENCH_FIELD(error);
  DDPBENCH_FIELD(seconds);
  DDPBENCH_FIELD(step_ms);
  DDPBENCH_FIELD(samples_per_s);
  DDPBENCH_FIELD(samples_per_s_ci95);
}

void fields(auto&& visit, WaterfallStage& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(added_ms);
  DDPBENCH_FIELD(noise_ms);
  DDPBENCH_FIELD(step_ms);
  DDPBENCH_FIELD(samples_per_s);
  DDPBENCH_FIELD(ledger_ms);
  DDPBENCH_FIELD(agrees);
}

void fields(auto&& visit, Remedy& value) {
  DDPBENCH_FIELD(experiment);
  DDPBENCH_FIELD(cause);
  DDPBENCH_FIELD(flags);
  DDPBENCH_FIELD(pytorch);
  DDPBENCH_FIELD(changes_arithmetic);
  DDPBENCH_FIELD(speedup);
  DDPBENCH_FIELD(noise);
  DDPBENCH_FIELD(verdict);
  DDPBENCH_FIELD(host_bound);
}

void fields(auto&& visit, SkippedExperiment& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(reason);
}

void fields(auto&& visit, Diagnosis& value) {
  DDPBENCH_FIELD(budget_s);
  DDPBENCH_FIELD(seconds);
  DDPBENCH_FIELD(experiments);
  DDPBENCH_FIELD(waterfall);
  DDPBENCH_FIELD(remedies);
  DDPBENCH_FIELD(best);
  DDPBENCH_FIELD(skipped);
  DDPBENCH_FIELD(notes);
}

}  // namespace ddpbench
