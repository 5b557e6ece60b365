#include "importers/traces/host_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using PhaseList = std::vector<HostPhase>;
using Steps = std::vector<HostStep>;

constexpr std::string_view kStepMark = "ProfilerStep#";
constexpr std::string_view kOptimizerMark = "Optimizer.step#";
constexpr std::string_view kLoaderMark = "enumerate(DataLoader)#";

bool is_backward_node(std::string_view name) {
  if (name.starts_with("aten::")) return false;
  // PyTorch 1.9 has only the nodes' own names, such as AddmmBackward and ReluBackward1.
  return name.starts_with("autograd::engine::evaluate_function") ||
         name == "torch::autograd::AccumulateGrad" ||
         name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("Backward");
}

std::int64_t find_main_thread(const RankTrace& trace) {
  for (const std::string_view name : {kStepMark, kOptimizerMark}) {
    for (const TraceEvent& mark : trace.marks) {
      if (mark.name.starts_with(name)) return mark.lane;
    }
  }
  throw InputError(fmt::format(
      "{}: has no ProfilerStep range and no optimizer step, so its steps cannot be told apart. "
      "Profile with ProfilerActivity.CPU and a schedule, and call the profiler's step() after each "
      "training step",
      trace.origin.file.string()));
}

/// A pass lasts from its first node until the main thread runs an operator of its own again.
PhaseList backward_passes(const RankTrace& trace, const HostSteps& job) {
  PhaseList passes;
  bool open = false;
  for (const TraceEvent& op : trace.events) {
    if (op.kind != TraceEvent::Kind::op || !job.threads.contains(op.lane)) continue;
    // DDP copies the gradients out of its buckets after the last node.
    const bool finishes = !passes.empty() && op.name.ends_with("::copy_bucket_to_grad");
    if (finishes || op.lane != job.main_thread || is_backward_node(op.name)) {
      if (!open && !finishes) passes.push_back({{op.begin_ns, op.end_ns}, Activity::backward});
      passes.back().end_ns = std::max(passes.back().end_ns, op.end_ns);
      open = true;
    } else if (open && op.begin_ns >= passes.back().end_ns) {
      open = false;
    }
  }
  return passes;
}

/// All phases but forward, which PyTorch does not mark.
PhaseList marked_phases(const RankTrace& trace, const HostSteps& job) {
  const PhaseList passes = backward_passes(trace, job);
  PhaseList phases = passes;
  for (const TraceEvent& mark : trace.marks) {
    if (mark.lane != job.main_thread) continue;
    HostPhase phase{{mark.begin_ns, mark.end_ns}, Activity::data};
    if (mark.name.starts_with(kOptimizerMark)) {
      phase.activity = Activity::optimizer;
      // With a closure, as in Lightning, forward and backward run inside the optimizer's step.
      const auto after = std::ranges::lower_bound(passes, mark.end_ns, {}, &HostPhase::begin_ns);
      if (after != passes.begin()) phase.begin_ns = std::max(phase.begin_ns, after[-1].end_ns);
    } else if (!mark.name.starts_with(kLoaderMark)) {
      continue;
    }
    phases.push_back(phase);
  }
  std::ranges::stable_sort(phases, {}, &HostPhase::begin_ns);
  PhaseList apart;
  for (HostPhase phase : phases) {
    if (!apart.empty()) phase.begin_ns = std::max(phase.begin_ns, apart.back().end_ns);
    if (phase.begin_ns < phase.end_ns) apart.push_back(phase);
  }
  return apart;
}

Steps profiler_steps(const RankTrace& trace, std::int64_t thread) {
  Steps steps;
  for (const TraceEvent& mark : trace.marks) {
    if (mark.lane != thread || !mark.name.starts_with(kStepMark)) continue;
    const auto number = parse_integer(std::string_view(mark.name).substr(kStepMark.size()));
    if (!number || (!steps.empty() && *number <= steps.back().number)) continue;
    if (!steps.empty()) steps.back().end_ns = std::min(steps.back().end_ns, mark.begin_ns);
    steps.push_back({{mark.begin_ns, mark.end_ns}, *number});
  }
  return steps;
}

/// From the end of one update to the end of the next. Optimizers that step in a row make one.
Steps optimizer_steps(RankTrace& trace, const PhaseList& phases) {
  Steps steps;
  std::int64_t begin_ns = trace.marks.front().begin_ns;
  if (!trace.events.empty()) begin_ns = std::min(begin_ns, trace.events.front().begin_ns);
  for (std::size_t i = 0; i < phases.size(); ++i) {
    if (phases[i].activity != Activity::optimizer) continue;
    if (i + 1 < phases.size() && phases[i + 1].activity == Activity::optimizer) continue;
    steps.push_back({{begin_ns, phases[i].end_ns}, std::ssize(steps)});
    begin_ns = phases[i].end_ns;
  }
  if (steps.size() > 1) {
    steps.erase(steps.begin());
  } else {
    trace.warnings.insert(
        "The trace holds one optimizer step. Its step is counted from the start of the trace, and "
        "may be incomplete or include set-up work.");
  }
  return steps;
}

void share_out(const PhaseList& phases, Steps& steps) {
  for (HostStep& step : steps) {
    auto phase = std::ranges::upper_bound(phases, step.begin_ns, {}, &HostPhase::end_ns);
    for (; phase != phases.end() && phase->begin_ns < step.end_ns; ++phase) {
      step.phases.push_back(
          {{std::max(phase->begin_ns, step.begin_ns), std::min(phase->end_ns, step.end_ns)},
           phase->activity});
    }
  }
}

auto has_phase(Activity activity) {
  return [activity](const HostStep& step) {
    return std::ranges::count(step.phases, activity, &HostPhase::activity) > 0;
  };
}

std::ptrdiff_t events_between(const RankTrace& trace, std::int64_t begin_ns, std::int64_t end_ns) {
  return std::ranges::lower_bound(trace.events, end_ns, {}, &TraceEvent::begin_ns) -
         std::ranges::lower_bound(trace.events, begin_ns, {}, &TraceEvent::begin_ns);
}

/// Validation is no training step, and nor is the stub that follows the profiler's last step().
void keep_training_steps(RankTrace& trace, Steps& steps) {
  const bool trains = std::ranges::any_of(steps, has_phase(Activity::backward));
  const std::size_t dropped = std::erase_if(steps, [&](const HostStep& step) {
    if (trains) return !has_phase(Activity::backward)(step);
    const auto first =
        std::ranges::lower_bound(trace.events, step.begin_ns, {}, &TraceEvent::begin_ns);
    const auto op =
        std::ranges::find(first, trace.events.end(), TraceEvent::Kind::op, &TraceEvent::kind);
    return op == trace.events.end() || op->begin_ns >= step.end_ns;
  });
  if (!trains) {
    trace.warnings.insert("The trace holds no backward pass, so its steps count as forward.");
  } else if (dropped > 0) {
    trace.warnings.insert(
        fmt::format("Profiler steps without a backward pass are left out: {}.", dropped));
  }
}

/// A job that accumulates gradients may call the profiler's step() after every pass.
void join_accumulated_steps(RankTrace& trace, Steps& steps) {
  const auto updates = std::ranges::count_if(steps, has_phase(Activity::optimizer));
  if (updates == 0 && std::ranges::any_of(steps, has_phase(Activity::backward))) {
    trace.warnings.insert(
        "The trace shows no optimizer step. If the job accumulates gradients, a step here is only "
        "one of its passes.");
  }
  if (updates == 0 || 3 * updates > 2 * std::ssize(steps)) return;
  Steps joined;
  std::vector<std::size_t> passes;
  for (std::size_t first = 0, last = 0; last < steps.size(); ++last) {
    if (!has_phase(Activity::optimizer)(steps[last])) continue;
    joined.push_back({{steps[first].begin_ns, steps[last].end_ns}, steps[last].number});
    passes.push_back(last + 1 - first);
    for (; first <= last; ++first) {
      std::ranges::copy(steps[first].phases, std::back_inserter(joined.back().phases));
    }
  }
  // The trace may have begun in the middle of the first update.
  if (joined.size() > 1 && passes[0] < passes[1]) joined.erase(joined.begin());
  trace.warnings.insert(fmt::format(
      "The optimizer runs in only some profiler steps. A step here is one update, which took {} of "
      "them.",
      passes.back()));
  steps = std::move(joined);
}

/// Forward is the stretch before backward. A job that fetches its next batch between the two has
/// run forward before that call to the loader. The stretch before the optimizer, which unscales and
/// clips the gradients, counts as the optimizer's.
void fill_gaps(const RankTrace& trace, HostStep& step) {
  const PhaseList marked = std::exchange(step.phases, {});
  const auto begin_of = [&](std::size_t i) {
    return i < marked.size() ? marked[i].begin_ns : step.end_ns;
  };
  const auto is = [&](std::size_t i, Activity activity) {
    return i < marked.size() && marked[i].activity == activity;
  };
  const bool trains = std::ranges::count(marked, Activity::backward, &HostPhase::activity) > 0;
  for (std::size_t i = 0; i <= marked.size(); ++i) {
    const TraceSpan gap{i == 0 ? step.begin_ns : marked[i - 1].end_ns, begin_of(i)};
    const bool before_prefetch = is(i, Activity::data) && is(i + 1, Activity::backward) &&
                                 events_between(trace, gap.begin_ns, gap.end_ns) >
                                     events_between(trace, marked[i].end_ns, begin_of(i + 1));
    if (gap.begin_ns < gap.end_ns && (!trains || is(i, Activity::backward) || before_prefetch)) {
      step.phases.push_back({gap, Activity::forward});
    }
    if (i == marked.size()) break;
    step.phases.push_back(marked[i]);
    if (trains && is(i, Activity::optimizer)) step.phases.back().begin_ns = gap.begin_ns;
  }
}

}  // namespace

HostSteps find_host_steps(RankTrace& trace) {
  HostSteps job{.marked_by = "ProfilerStep", .main_thread = find_main_thread(trace)};
  job.threads = {job.main_thread};
  for (const TraceEvent& event : trace.events) {
    if (event.kind == TraceEvent::Kind::op && is_backward_node(event.name)) {
      job.threads.insert(event.lane);
    }
  }
  const PhaseList phases = marked_phases(trace, job);
  job.steps = profiler_steps(trace, job.main_thread);
  if (job.steps.empty()) {
    job.marked_by = "optimizer";
    job.steps = optimizer_steps(trace, phases);
  }
  share_out(phases, job.steps);
  keep_training_steps(trace, job.steps);
  join_accumulated_steps(trace, job.steps);
  if (job.steps.empty()) throw InputError(trace.origin.file.string() + ": its steps are all empty");
  for (HostStep& step : job.steps) fill_gaps(trace, step);
  return job;
}

}  // namespace ddpbench
