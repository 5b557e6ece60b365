#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/configuration.hpp"
#include "results/schema/result.hpp"
#include "support/interval.hpp"

namespace ddpbench {

/// One configuration on one machine, over its repeats. It points into results that outlive it.
struct Case {
  std::string name;         ///< Set by name_cases.
  std::string stored_name;  ///< For CSV and JSON: it says synthetic where `name` says "no loader".
  Settings configuration;
  std::vector<const Result*> runs;        ///< Complete runs: the only source of the figures below.
  std::vector<const Result*> unfinished;  ///< Every other run.
  std::size_t copies = 0;  ///< Results that were left out as copies of one of `runs`.

  Figure samples_per_s;  ///< All samples over all time.
  Figure tokens_per_s;
  std::optional<Interval> samples_per_s_ci95;
  std::optional<std::string> ci_basis;  ///< "repeats", or a single run's own basis.
  Figure step_ms;
  Ledger ledger_ms;  ///< Means over all steps and ranks.

  const Result& first() const { return runs.empty() ? *unfinished.front() : *runs.front(); }
  /// The first run's; empty when it has none.
  Summary summary() const { return first().summary.value_or(Summary{}); }
  /// What its rate counts: images, sequences or samples.
  std::string unit() const { return summary().unit_name(); }
  /// Those of all runs, each once.
  std::vector<std::string> caveats() const;
  bool has_caveat(std::string_view caveat) const;
  /// "synthetic", "generated" or "real"; null for a log that does not say.
  std::optional<std::string> kind_of_data() const;
  /// Whether the rate may be set against another: it is known, and the ranks shared no GPU.
  bool comparable() const { return samples_per_s && !has_caveat("shared_gpu"); }
};

/// A machine in a report, or one argument of a comparison.
struct Side {
  std::string name;
  std::vector<Case> cases;
  std::vector<SkippedCase> skipped;
  Figure price_per_hour;
};

/// Also true of a stopped log, as a speed test with another tool usually ends in Ctrl-C or a time
/// limit.
bool is_complete(const Result& result);

/// Whether two results hold the same measurement, as after `cp -r`.
bool is_copy(const Result& a, const Result& b);

/// Runs are repeats when label, configuration, Hardware, software and launch_conditions agree.
/// Imported runs never are: a log does not state all of its settings.
std::vector<Case> group_repeats(const std::vector<const Result*>& results);

/// Whether a sample is as much work in both: the unit agrees, and so does a sequence's length.
bool have_same_samples(const Case& a, const Case& b);

/// Whether `a` trains more per second than `b`: in tokens where both count them, else in samples.
bool has_higher_rate(const Case& a, const Case& b);

/// The keys whose value changes from case to case.
Keys varied_keys(const std::vector<Case>& cases);

/// Names each case by the keys that vary within any side; names are unique within a side.
void name_cases(std::vector<Side>& sides);

/// The mean over the ranks. Without ranks, as in a log, only the summary's data wait is known.
Ledger mean_ledger(const Result& result);

/// For a case that has a step time but no rate: words that follow "its rate is unknown: ".
const char* why_no_rate(const Case& measured);

/// The natural logarithm of each complete run's rate.
std::vector<double> log_rates(const Case& measured);

}  // namespace ddpbench
