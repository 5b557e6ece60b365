#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"

// What a run of whole epochs adds to its result. Times are rank 0's.
namespace ddpbench {

inline constexpr const char* kPredictionsFile = "predictions.csv";

struct EpochRow {
  int epoch = 0;  ///< From 1; 0 for a run that only validates.
  Figure train_s;
  Figure images_per_s;
  Figure data_wait_s;  ///< Summed over its measured steps, each on the rank that waited longest.
  Figure loss;         ///< The mean over its steps and the ranks.
  Figure lr;           ///< Of its last update.
  Figure validation_s;
  std::optional<std::int64_t> validated_images;
  Figure top1_percent;
  Figure top5_percent;
  double elapsed_s = 0;  ///< When it and its validation ended, start-up included.
};

struct JobPhase {
  std::string name;
  std::int64_t calls = 0;
  double mean_s = 0;
  Figure deviation_s;
  double total_s = 0;
  double share = 0;
};

/// All but the target are null if no epoch reached it.
struct TimeToAccuracy {
  double top1_percent = 0;
  std::optional<int> epoch;
  Figure with_startup_s;
  Figure without_startup_s;  ///< Less initialisation and the set-up updates' excess.
  Figure training_s;         ///< Less validation too.
};

struct EpochReport {
  std::optional<std::int64_t> steps_per_epoch;
  std::vector<EpochRow> rows;
  std::vector<JobPhase> phases;  ///< They add up to the last row's elapsed_s.
  std::optional<TimeToAccuracy> target;
};

}  // namespace ddpbench
