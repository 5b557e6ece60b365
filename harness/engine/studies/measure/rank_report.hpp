#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/loader/loader.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

class Rendezvous;

/// What a rank knows after its measured steps, beyond their intervals.
struct RankReport {
  RankResult own;  ///< Its host clock, peak memory and telemetry.
  std::int64_t steps = 0;
  double first_loss = 0;
  double last_loss = 0;
  std::optional<std::int64_t> skipped_updates;
  std::string fingerprint;
  std::vector<CorruptImage> corrupt;
};

/// Null if the loader made no image.
std::optional<RankLoader> describe_loader(int workers, const LoaderTimes& times);

/// Every rank's report. `steps` and `skipped_updates` are the same on all ranks.
std::vector<RankReport> gather_reports(Rendezvous& rendezvous, const RankReport& own);

/// The first rank whose parameters differ from rank 0's.
std::optional<std::size_t> first_diverged_replica(const std::vector<RankReport>& reports);

void add_reports(Result& result, const std::vector<RankReport>& reports);

}  // namespace ddpbench
