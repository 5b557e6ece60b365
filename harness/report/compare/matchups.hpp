#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/reasons.hpp"
#include "report/compare/report.hpp"
#include "report/compare/verdicts.hpp"

// The figures behind the first screen of a comparison.
namespace ddpbench {

/// Each side's fastest deciding case, which is the one that its owner would train with. It may be
/// one that the other side lacks the memory or the support for.
struct FastestCases {
  const Case* baseline = nullptr;
  const Case* other = nullptr;
  Ratio ratio;
};

/// One side against the baseline, on one model.
struct Matchup {
  const Comparison* comparison = nullptr;
  /// The cases that decide: those closest to a real job, which loads files and runs on PyTorch.
  /// Where their mean would name another winner than the fastest cases, the fastest decides alone.
  DataSlice main;
  Ratio ratio;  ///< Over all of `main`.
  std::vector<GapReason> reasons;
  std::optional<FastestCases> fastest;  ///< Null if the sides did different work.
  const Pair* contrary = nullptr;       ///< A case outside `main` that has the other winner.
  std::optional<DataSlice> without_loader;
  std::optional<DataSlice> ceiling;

  const std::string& name() const { return comparison->other->name; }
  const std::string& baseline_name() const { return comparison->baseline->name; }
};

/// The time, cost and energy of a training run on one side, in its fastest deciding case.
struct PlannedTraining {
  const Side* side = nullptr;
  const Case* group = nullptr;
  TrainingCost figures;
};

/// All sides on one model.
struct Contest {
  std::string model;              ///< Empty if the comparison has only one.
  std::vector<Matchup> matchups;  ///< The fastest first.
  /// The baseline first. Empty unless its rate is that of real training.
  std::vector<PlannedTraining> trainings;
};

/// Empty if the report is no comparison of training rates, or sets a log's unlike runs side by
/// side.
std::vector<Contest> contests_of(const Report& report);

}  // namespace ddpbench
