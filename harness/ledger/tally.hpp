#pragma once

#include <cstdint>
#include <vector>

#include "ledger/ledger.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// Adds up the measured steps of a run, whether it finished, was killed, or was watched.
class Tally {
 public:
  /// Returns the step's rows for steps.csv.
  std::vector<StepRow> add(const StepLedger& step);
  std::int64_t steps() const { return steps_; }

  /// Writes the timings into a result that has `summary` and one entry of `ranks` per rank; also
  /// into `allreduce` and `loader` where the result has them. Needs a step. The rate is that of the
  /// slowest rank, at `samples_per_step` or else at the summary's global batch. `round` is the
  /// number of steps after which their pattern repeats.
  void fill(Result& result, Figure samples_per_step = std::nullopt, std::size_t round = 1) const;

 private:
  struct RankSums {
    std::vector<double> step_ms;
    RankLedger sums;
  };

  void add_buckets(const StepLedger& step);
  void fill_rank(const RankSums& rank, RankResult& out) const;
  void fill_allreduce(Result& result) const;
  Figure per_step(Figure sum) const;

  std::int64_t steps_ = 0;
  std::vector<RankSums> ranks_;
  std::vector<Bucket> bucket_sums_;
  std::int64_t bucket_steps_ = 0;
  int sync_bn_collectives_ = 0;
  std::int64_t stalled_steps_ = 0;
  double longest_stall_ms_ = 0;
};

}  // namespace ddpbench
