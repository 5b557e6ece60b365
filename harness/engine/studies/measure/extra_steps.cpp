#include "engine/studies/measure/extra_steps.hpp"

#include <algorithm>

#include "analysis/profile/profiles.hpp"
#include "engine/dist/job/gather.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/stock/engine.hpp"
#include "engine/timing/profiler.hpp"
#include "engine/timing/ranges.hpp"
#include "ledger/interval_file.hpp"
#include "results/io/json.hpp"
#include "results/schema/timers.hpp"
#include "support/files.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kTimedSteps = 10;
constexpr std::int64_t kProfiledSteps = 3;
/// After this many steps, the host's lead over the GPU and the loader's queue are steady.
constexpr std::int64_t kLeadInSteps = 5;

void add(TimerReport& report, const std::string& phase, Figure TimerRow::*column, double ms) {
  auto row = std::find_if(report.phases.begin(), report.phases.end(),
                          [&](const TimerRow& each) { return each.phase == phase; });
  if (row == report.phases.end()) row = report.phases.insert(row, TimerRow{phase});
  for (TimerRow* sum : {&*row, &report.total}) sum->*column = (sum->*column).value_or(0) + ms;
}

class ExtraSteps {
 public:
  ExtraSteps(const Training& training, Feed& feed, std::int64_t measured_steps)
      : training_(training),
        device_(training.session.device()),
        feed_(feed),
        measured_steps_(measured_steps),
        timers_{.steps = std::min(kTimedSteps, measured_steps), .total = {"step"}} {}

  void run() {
    const Config& config = training_.config;
    training_.engine.read_metrics_in_every_step();
    if (config.timers) {
      add_events(time_on_host(&TimerRow::unsynchronised_ms, false));
      time_on_host(&TimerRow::synchronised_ms, true);
    }
    const std::vector<TraceEvent> events = trace();
    const Profile own =
        summarise_trace(events, training_.rendezvous.rank(), device_.gpu().has_value());
    if (config.timers) save_timers(own);
    if (config.profile) save_profile(events, own);
  }

 private:
  void take(std::int64_t steps) {
    for (std::int64_t i = 0; i < steps; ++i) {
      training_.session.job().progress("in the extra steps of profile or timers");
      const NamedRange range(TraceEvent::Kind::step, "step");
      training_.engine.step(feed_);
      training_.timeline.end_step();
    }
  }

  std::vector<RankStep> finish() {
    device_.synchronize();
    return training_.timeline.take_finished();
  }

  /// Reads the host's clock after each phase, as a script would. Returns those steps' intervals.
  std::vector<RankStep> time_on_host(Figure TimerRow::*column, bool synchronise) {
    training_.rendezvous.barrier();
    training_.timeline.start();
    bool counts = false;
    double last_ms = 0;
    training_.engine.after_each_phase([&](Activity phase) {
      if (synchronise) device_.synchronize();
      const double now_ms = host_ms();
      const double ms = now_ms - std::exchange(last_ms, now_ms);
      if (counts) add(timers_, phase_name(phase), column, ms / static_cast<double>(timers_.steps));
    });
    take(std::min(kLeadInSteps, measured_steps_));
    counts = true;
    take(timers_.steps);
    training_.engine.after_each_phase({});
    const std::vector<RankStep> steps = finish();
    return {steps.end() - timers_.steps, steps.end()};
  }

  /// Like the host's clock, a phase gets all the time since the one before.
  void add_events(const std::vector<RankStep>& steps) {
    if (!device_.gpu()) return;
    for (const RankStep& step : steps) {
      double last_ms = 0;
      for (const StepInterval& interval : step.intervals) {
        const char* phase = phase_name(interval.activity);
        if (phase == nullptr) continue;
        const double ms = interval.end_ms - std::exchange(last_ms, interval.end_ms);
        add(timers_, phase, &TimerRow::events_ms, ms / static_cast<double>(steps.size()));
      }
    }
  }

  std::vector<TraceEvent> trace() {
    const auto steps = [&](std::int64_t count) {
      training_.rendezvous.barrier();
      training_.timeline.start();
      take(count);
      device_.synchronize();
    };
    const std::int64_t count = std::min(kProfiledSteps, measured_steps_);
    auto events = record_trace(
        device_.gpu().has_value(), training_.config.scripted(), [&] { steps(1); },
        [&] { steps(count); });
    const std::vector<RankStep> timed = finish();
    for (auto step = timed.end() - std::min(count, std::ssize(timed)); step != timed.end();
         ++step) {
      interval_lines_.push_back(to_interval_line({.rank = training_.rendezvous.rank(),
                                                  .number = std::ssize(interval_lines_),
                                                  .step = *step}));
    }
    return events;
  }

  void edit(const std::function<void(Result&)>& change) const {
    if (training_.record != nullptr) training_.record->edit(change);
  }

  void warn_of_missing_kernels() const {
    edit([](Result& result) {
      result.warnings.emplace_back(
          "The profiler saw no kernels. CUPTI may be missing, or held by a tool such as Nsight.");
    });
  }

  void save_timers(const Profile& own) {
    if (own.ranks[0].totals.kernels == 0) {
      if (!training_.config.profile) warn_of_missing_kernels();
    } else {
      for (const PhaseProfile& phase : own.phases) {
        add(timers_, phase.name, &TimerRow::kernels_ms, phase.totals.kernel_ms);
      }
    }
    edit([&](Result& result) { result.timers = std::make_shared<TimerReport>(timers_); });
  }

  void save_profile(const std::vector<TraceEvent>& events, const Profile& own) {
    Rendezvous& rendezvous = training_.rendezvous;
    const std::int64_t origin_ns =
        std::ranges::min(all_gather_values<std::int64_t>(rendezvous, events.front().begin_ns));
    const auto records = gather_on_rank_0(
        rendezvous, trace_records(events, rendezvous.rank(), origin_ns, interval_lines_));
    std::vector<Profile> profiles;
    for (const std::string& text : gather_on_rank_0(rendezvous, to_json_text(own))) {
      profiles.push_back(from_json_text<Profile>(text, "a rank's profile"));
    }
    if (training_.record == nullptr) return;
    write_file_atomically(training_.folder / kTraceFile, trace_file(records));
    const auto is_blind = [](const Profile& each) { return each.ranks[0].totals.kernels == 0; };
    if (std::any_of(profiles.begin(), profiles.end(), is_blind)) return warn_of_missing_kernels();
    edit([&](Result& result) {
      result.profile = std::make_shared<Profile>(join_profiles(profiles));
    });
  }

  const Training& training_;
  const Device& device_;
  Feed& feed_;
  std::int64_t measured_steps_;
  TimerReport timers_;
  std::vector<std::string> interval_lines_;  ///< Of the profiled steps.
};

}  // namespace

void take_extra_steps(const Training& training, Feed& feed, std::int64_t measured_steps) {
  if (training.config.profile || training.config.timers) {
    ExtraSteps(training, feed, measured_steps).run();
  }
}

}  // namespace ddpbench
