#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "analysis/diagnose/experiments.hpp"

namespace ddpbench {

/// Decides which experiment of a diagnosis comes next, from the results so far and the time left.
class DiagnosisPlan {
 public:
  explicit DiagnosisPlan(double budget_s) : budget_s_(budget_s) {}

  /// How long each experiment measures.
  double window_s() const;
  /// When the last experiment must end, to leave time for closing the job.
  double deadline_s() const;

  /// The user's configuration comes first, whatever the time. Nothing means that the plan is done.
  std::optional<Trial> next(double elapsed_s);
  void record(Outcome outcome);

  /// What is planned so far. Combinations of the remedies that gain are added later.
  std::vector<Trial> upcoming() const;
  const std::vector<Outcome>& outcomes() const { return outcomes_; }
  /// The first outcome's result with the diagnosis so far, and with findings that draw on it.
  Result result(double elapsed_s) const;

 private:
  void plan_from_baseline();
  std::optional<Trial> propose();
  std::optional<Trial> combination();
  double expected_s(const Trial& trial) const;

  double budget_s_;
  std::vector<Outcome> outcomes_;
  /// The removals, the remedies for the findings, the repeated baseline and the ceiling.
  std::deque<Trial> priority_trials_;
  /// Remedies for causes that the baseline did not show. They get the time that is left.
  std::deque<Trial> optional_trials_;
  std::vector<Settings> proposed_;
  int combinations_ = 0;
  int unaffordable_ = 0;
  std::vector<SkippedExperiment> skipped_;
};

}  // namespace ddpbench
