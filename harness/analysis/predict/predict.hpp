#pragma once

#include <string>
#include <vector>

#include "analysis/predict/link_model.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

inline constexpr int kMostPredictedRanks = 1024;

struct PredictedLink {
  LinkModel model;
  const Result* measured = nullptr;  ///< The result that holds its table, unless it was given.
};

/// Estimates the run's step, at the same batch per rank, on each of these rank counts. `steps` are
/// the rows of its steps.csv, if there is one. Throws InputError for a run without a ledger.
Result predict(const Result& run, const std::vector<StepRow>& steps, const PredictedLink& link,
               const std::vector<int>& rank_counts);

}  // namespace ddpbench
