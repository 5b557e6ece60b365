#pragma once

#include "results/schema/fields/field.hpp"
#include "results/schema/traced.hpp"

namespace ddpbench {

void fields(auto&& visit, TracedRank& value) {
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(span_ms);
  DDPBENCH_FIELD(idle_ms);
  DDPBENCH_FIELD(compute_ms);
  DDPBENCH_FIELD(communication_ms);
  DDPBENCH_FIELD(loader_host_ms);
  DDPBENCH_FIELD(host_wait_ms);
  DDPBENCH_FIELD(arrived_last);
}

void fields(auto&& visit, TracedCollective& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(calls);
  DDPBENCH_FIELD(elements);
  DDPBENCH_FIELD(bytes);
  DDPBENCH_FIELD(ms);
  DDPBENCH_FIELD(transfer_ms);
}

void fields(auto&& visit, TracedJob& value) {
  DDPBENCH_FIELD(files);
  DDPBENCH_FIELD(steps_from);
  DDPBENCH_FIELD(missing_ranks);
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(collectives);
  DDPBENCH_FIELD(matched_collectives);
}

}  // namespace ddpbench
