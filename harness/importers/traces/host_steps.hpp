#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "importers/traces/rank_trace.hpp"
#include "importers/traces/spans.hpp"

// Finds the steps of a PyTorch job, and their phases, on the host's clock.
namespace ddpbench {

struct HostPhase : TraceSpan {
  Activity activity = Activity::data;  ///< data, forward, backward or optimizer
};

struct HostStep : TraceSpan {
  std::int64_t number = 0;        ///< The same on every rank.
  std::vector<HostPhase> phases;  ///< In order and without overlap. They may leave gaps.
};

struct HostSteps {
  std::vector<HostStep> steps;
  std::string marked_by;  ///< ProfilerStep or optimizer
  std::int64_t main_thread = 0;
  std::set<std::int64_t> threads;  ///< That one, and those on which autograd runs backward.
};

/// Adds to the trace's warnings. Throws InputError when nothing marks the steps.
HostSteps find_host_steps(RankTrace& trace);

}  // namespace ddpbench
