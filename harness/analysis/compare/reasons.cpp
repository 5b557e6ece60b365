#include "analysis/compare/reasons.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/conditions.hpp"
#include "analysis/compare/hardware_rates.hpp"
#include "analysis/findings/cause.hpp"
#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/run_facts.hpp"
#include "machine/gpu_figures.hpp"

namespace ddpbench {
namespace {

using Reasons = std::vector<GapReason>;

/// Rates that are closer than this are taken to be equal. A CPU's are timed briefly, and vary more.
constexpr double kLeastGpuRateLead = 1.05;
constexpr double kLeastCpuRateLead = 1.25;
constexpr double kLeastClockLead = 1.03;

template <class Read>
double mean_over_runs(const Case& measured, const Read& read) {
  double sum = 0;
  for (const Result* run : measured.runs) sum += static_cast<double>(read(*run));
  return sum / static_cast<double>(measured.runs.size());
}

/// Where a case's time goes, as shares of its step.
struct StepShares {
  explicit StepShares(const Case& of)
      : measured(of),
        ranks(std::max(1, of.summary().world_size.value_or(1))),
        gpu_ms(1000 * ranks / of.samples_per_s.value_or(1)) {
    const auto share = [&](std::initializer_list<Part> parts) {
      double ms = 0;
      for (const Part part : parts) ms += of.ledger_ms[part].value_or(0);
      return ms / of.step_ms.value_or(1);
    };
    work = share({Part::forward, Part::backward, Part::optimizer});
    communication = share({Part::allreduce_exposed, Part::sync_bn, Part::broadcast, Part::metrics});
    // A rank that waits for data makes the others wait too.
    const double waiting = share({Part::data_wait, Part::peer_wait});
    const double cost = mean_over_runs(of, data_wait_cost_ms) / of.step_ms.value_or(1);
    loader = std::min(waiting, std::max(cost, share({Part::data_wait})));
    slow_rank = waiting - loader;
    between_steps = share({Part::other});
  }

  bool starves() const { return loader >= kAlarmShare; }
  bool waits_for_host() const {
    return mean_over_runs(measured,
                          [](const Result& run) { return !host_bound_ranks(run).empty(); }) > 0.5;
  }

  const Case& measured;
  double ranks;
  double gpu_ms;  ///< What one sample takes of one GPU's time.
  double work = 0;
  double communication = 0;
  double loader = 0;
  double slow_rank = 0;
  double between_steps = 0;
};

Figure measured_rate(const Case& measured, RateKind kind) {
  const Result& run = measured.first();
  const std::string precision =
      kind == RateKind::matrix ? run.precision_effective.value_or("") : "";
  const auto rate = slowest_rate(hardware_rates(run), kind, precision);
  return rate ? Figure(rate->value) : std::nullopt;
}

Figure datasheet_rate(const Case& measured, RateKind kind) {
  const std::string gpu = gpu_of(measured.first()).value_or("");
  if (kind == RateKind::memory) return peak_memory_gb_per_s(gpu);
  return peak_tflops(gpu, measured.first().precision_effective.value_or(""));
}

/// That of the slowest GPU. Null unless every run has it.
Figure sm_clock_mhz(const Case& measured) {
  const auto slowest = [](const Result& run) {
    Figure lowest;
    for (const RankResult& rank : run.ranks) {
      if (!rank.telemetry || !rank.telemetry->sm_clock_mhz) continue;
      const double mhz = rank.telemetry->sm_clock_mhz->mean;
      lowest = std::min(lowest.value_or(mhz), mhz);
    }
    return lowest.value_or(std::nan(""));
  };
  const double mhz = mean_over_runs(measured, slowest);
  return mhz > 0 ? Figure(mhz) : std::nullopt;
}

bool is_software_difference(const Difference& difference) {
  return difference.what == "engine" || difference.what == "set of tuned parts" ||
         (difference.what.ends_with(" version") && difference.what != "mpi version");
}

/// Whether it is a setting that changes the time of forward, backward or the optimizer.
bool changes_the_work(const Pair& pair, const Difference& difference) {
  static const Keys elsewhere = {"data",       "decoder",         "workers", "class_map",
                                 "engine",     "device",          "weights", "share_gpu",
                                 "bucket_mib", "grad_compression"};
  const std::string& what = difference.what;
  return what == "batch per rank" ||
         (!elsewhere.contains(what) && (pair.baseline->configuration.contains(what) ||
                                        pair.other->configuration.contains(what)));
}

/// Divides one pair's gap among its causes.
class GapDivision {
 public:
  explicit GapDivision(const Pair& pair)
      : pair_(pair),
        baseline_(*pair.baseline),
        other_(*pair.other),
        other_is_slower_(other_.work * other_.gpu_ms > baseline_.work * baseline_.gpu_ms),
        slow_(other_is_slower_ ? other_ : baseline_),
        fast_(other_is_slower_ ? baseline_ : other_),
        work_left_ms_(slow_.work * slow_.gpu_ms - fast_.work * fast_.gpu_ms) {
    // Divided by the logarithmic mean of two times, their difference is the log of their ratio.
    const double log_ratio = std::log(baseline_.gpu_ms / other_.gpu_ms);
    mean_ms_ =
        std::abs(log_ratio) < 1e-9 ? other_.gpu_ms : (baseline_.gpu_ms - other_.gpu_ms) / log_ratio;
  }

  Reasons divide() && {
    reasons_.push_back({GapCause::gpu_count, std::log(other_.ranks / baseline_.ranks),
                        baseline_.ranks, other_.ranks});
    add_part(GapCause::communication, &StepShares::communication);
    add_part(GapCause::slow_rank, &StepShares::slow_rank);
    add_part(GapCause::loader, &StepShares::loader);
    if (pair_.baseline->first().watched || pair_.other->first().watched) {
      add_part(GapCause::between_steps, &StepShares::between_steps);
    }
    divide_work();
    double rest = std::log(pair_.ratio.value_or(Ratio{}).value);
    for (const GapReason& reason : reasons_) rest -= reason.effect;
    reasons_.push_back({GapCause::unexplained, rest});
    std::erase_if(reasons_, [](const GapReason& each) { return std::abs(each.effect) < 1e-9; });
    for (GapReason& reason : reasons_) reason.pair = &pair_;
    return std::move(reasons_);
  }

 private:
  void add_part(GapCause cause, double StepShares::*part) {
    const double saved_ms = baseline_.*part * baseline_.gpu_ms - other_.*part * other_.gpu_ms;
    reasons_.push_back({cause, saved_ms / mean_ms_, baseline_.*part, other_.*part});
  }

  /// Books up to `most_ms` of the slower side's extra work on a reason.
  void book(GapReason& reason, double most_ms) {
    const double ms = std::min(most_ms, work_left_ms_);
    work_left_ms_ -= ms;
    reason.effect += (other_is_slower_ ? -ms : ms) / mean_ms_;
  }
  void book_new(GapReason reason, double most_ms) {
    book(reasons_.emplace_back(std::move(reason)), most_ms);
  }

  Figure on_slow_side(const GapReason& reason) const {
    return other_is_slower_ ? reason.other : reason.baseline;
  }

  /// The share of time that the faster side's higher figure saves; 0 unless it leads by `least`.
  double saving(const GapReason& reason, double least) const {
    if (!reason.baseline || !reason.other) return 0;
    const double lead = std::pow(*reason.other / *reason.baseline, other_is_slower_ ? -1 : 1);
    return lead >= least ? 1 - 1 / lead : 0;
  }

  /// A measured rate is never set against a datasheet's.
  GapReason rates(GapCause cause, RateKind kind) const {
    GapReason reason{cause, 0, measured_rate(*pair_.baseline, kind),
                     measured_rate(*pair_.other, kind)};
    if (reason.baseline && reason.other) return reason;
    return {cause, 0, datasheet_rate(*pair_.baseline, kind), datasheet_rate(*pair_.other, kind),
            true};
  }

  bool on_same_model() const {
    const Hardware a = hardware_of(pair_.baseline->first());
    const Hardware b = hardware_of(pair_.other->first());
    return a.gpu == b.gpu && (a.gpu || a.cpu_models == b.cpu_models);
  }

  /// Returns whether the clocks differ. Those of two models say nothing, and an idle GPU's fall.
  bool book_clocks() {
    const GapReason clocks{GapCause::clocks, 0, sm_clock_mhz(*pair_.baseline),
                           sm_clock_mhz(*pair_.other)};
    const bool throttled = !kThrottlingCause.detect(slow_.measured.first()).empty();
    const double share = saving(clocks, kLeastClockLead);
    if (!on_same_model() || share == 0 || (slow_.starves() && !throttled)) return false;
    book_new(clocks, share * slow_.work * slow_.gpu_ms);
    return true;
  }

  /// The model's arithmetic takes what the matrix rate allows. The rest of the work is taken to be
  /// bound by memory. Each part shrinks by its rate's lead at most.
  void book_rates(bool clocks_differ) {
    const double least = on_gpu(slow_.measured.first()) ? kLeastGpuRateLead : kLeastCpuRateLead;
    const GapReason matrix = rates(GapCause::matrix, RateKind::matrix);
    GapReason memory = rates(GapCause::memory, RateKind::memory);
    const double matrix_saving = clocks_differ ? 0 : saving(matrix, least);
    const double memory_saving = saving(memory, least);
    const double work_ms = slow_.work * slow_.gpu_ms;
    const Figure gflop = slow_.measured.summary().gflop_per_image;
    const Figure tflops = on_slow_side(matrix);
    if (!gflop || !tflops) {
      if (matrix_saving > 0 && memory_saving > 0) memory.cause = GapCause::matrix_or_memory;
      book_new(memory_saving > 0 ? memory : matrix,
               work_ms * std::max(matrix_saving, memory_saving));
      return;
    }
    const double arithmetic_ms = std::min(work_ms, *gflop / *tflops);
    const double matrix_ms = arithmetic_ms * matrix_saving;
    const double memory_ms = (work_ms - arithmetic_ms) * memory_saving;
    if (matrix_ms + memory_ms <= 0) return;
    const double scale = std::min(1.0, work_left_ms_ / (matrix_ms + memory_ms));
    book_new(matrix, scale * matrix_ms);
    book_new(memory, scale * memory_ms);
  }

  void divide_work() {
    GapReason software{GapCause::software};
    GapReason settings{GapCause::settings};
    bool other_engine = false;
    for (const Difference& difference : pair_.differences) {
      if (!difference.certain()) continue;
      other_engine = other_engine || difference.what == "engine";
      if (is_software_difference(difference)) software.differences.push_back(difference);
      if (changes_the_work(pair_, difference)) settings.differences.push_back(difference);
    }
    const bool other_work = other_engine || !settings.differences.empty();
    if (slow_.waits_for_host() && !other_work) {
      if (slow_.starves()) {
        // The loader's threads take the cores of the thread that launches the kernels.
        return book(*std::ranges::find(reasons_, GapCause::loader, &GapReason::cause),
                    work_left_ms_);
      }
      return book_new({GapCause::launch, 0, measured_rate(*pair_.baseline, RateKind::launch),
                       measured_rate(*pair_.other, RateKind::launch)},
                      work_left_ms_);
    }
    const bool clocks_differ = book_clocks();
    if (!other_work) book_rates(clocks_differ);
    // On two models of GPU, their effect cannot be told from that of software or settings.
    if (!on_same_model()) return;
    if (!settings.differences.empty()) {
      if (other_engine) {
        settings.differences.insert(settings.differences.end(), software.differences.begin(),
                                    software.differences.end());
      }
      book_new(settings, work_left_ms_);
    } else if (!software.differences.empty()) {
      book_new(software, work_left_ms_);
    }
  }

  const Pair& pair_;
  StepShares baseline_;
  StepShares other_;
  bool other_is_slower_;  ///< In forward, backward and the optimizer.
  const StepShares& slow_;
  const StepShares& fast_;
  double work_left_ms_;
  double mean_ms_ = 1;
  Reasons reasons_;
};

bool can_be_divided(const Pair& pair) {
  if (!pair.ratio || !pair.gap || pair.gap->unattributed_ms) return false;
  return std::ranges::none_of(pair.differences, [](const Difference& each) {
    return each.what == "workload" || each.what == kModelSize;
  });
}

bool is_without_loader(const Case& candidate, const Case& measured) {
  const Result& bare = candidate.first();
  const Result& loaded = measured.first();
  return candidate.kind_of_data() == "synthetic" && measured.kind_of_data() != "synthetic" &&
         differing_keys(candidate.configuration, measured.configuration) == Keys{"data"} &&
         bare.label == loaded.label && same_hardware_and_software(bare, loaded) &&
         launch_conditions(bare) == launch_conditions(loaded);
}

}  // namespace

Reasons reasons_for(const Comparison& comparison, const Pair& pair) {
  if (!can_be_divided(pair)) return {};
  const auto twin = std::ranges::find_if(comparison.pairs, [&](const Pair& each) {
    return is_without_loader(*each.baseline, *pair.baseline) &&
           is_without_loader(*each.other, *pair.other) && can_be_divided(each);
  });
  if (twin == comparison.pairs.end()) return GapDivision(pair).divide();
  // The same case without a loader shows all that loading costs, also where it slows other parts.
  const auto kept = [](const Case* with, const Case* without) {
    return with->samples_per_s.value_or(1) / without->samples_per_s.value_or(1);
  };
  const double baseline = kept(pair.baseline, twin->baseline);
  const double other = kept(pair.other, twin->other);
  GapReason loader{.cause = GapCause::loader,
                   .effect = std::log(other / baseline),
                   .baseline = std::max(0.0, 1 - baseline),
                   .other = std::max(0.0, 1 - other),
                   .pair = &pair};
  Reasons reasons = GapDivision(*twin).divide();
  std::erase_if(reasons, [&](const GapReason& each) {
    if (each.cause == GapCause::loader) loader.effect += each.effect;
    return each.cause == GapCause::loader;
  });
  reasons.push_back(loader);
  return reasons;
}

Reasons mean_reasons(const Comparison& comparison, const std::vector<const Pair*>& pairs) {
  std::map<GapCause, Reasons> by_cause;
  for (const Pair* pair : pairs) {
    if (!can_be_divided(*pair)) return {};
    for (const GapReason& reason : reasons_for(comparison, *pair))
      by_cause[reason.cause].push_back(reason);
  }
  Reasons means;
  for (const auto& entry : by_cause) {
    double sum = 0;
    for (const GapReason& reason : entry.second) sum += reason.effect;
    means.push_back(std::ranges::max(entry.second, {},
                                     [&](const GapReason& each) { return each.effect * sum; }));
    means.back().effect = sum / static_cast<double>(pairs.size());
  }
  std::ranges::stable_sort(means, std::greater<>(),
                           [](const GapReason& each) { return std::abs(each.effect); });
  return means;
}

}  // namespace ddpbench
