#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "results/schema/probes.hpp"

namespace ddpbench {

/// How long collectives take on any number of ranks.
///
/// A hop costs a latency, and a byte one over the bandwidth. An all-reduce goes round a ring or, if
/// that is faster, up and down a tree, as in NCCL. A measured table sets the scale at each size, so
/// that on the ranks that were measured the model gives the table back.
class LinkModel {
 public:
  LinkModel(double latency_us, double gb_per_s) : latency_us_(latency_us), gb_per_s_(gb_per_s) {}
  /// Throws InputError unless the table is of an all-reduce on two or more ranks, and reaches from
  /// sizes that show the latency to sizes that show the bandwidth.
  explicit LinkModel(const CollectiveSweep& sweep);

  double latency_us() const { return latency_us_; }
  double gb_per_s() const { return gb_per_s_; }

  /// This link with collectives that take `factor` times as long, and perhaps never use a tree.
  LinkModel varied(double factor, bool ring_only) const;

  double all_reduce_ms(std::int64_t bytes, int ranks) const;
  /// `bytes` from each rank.
  double all_gather_ms(std::int64_t bytes, int ranks) const;
  double broadcast_ms(std::int64_t bytes, int ranks) const;

 private:
  double send_us(double bytes) const { return bytes / gb_per_s_ / 1000; }
  double hops(int ranks) const;
  double ring_us(double bytes, int ranks) const;
  double tree_us(double bytes, int ranks) const;
  double measured_us(double bytes) const;
  /// The measured time of an all-reduce of this size, over the ideal one.
  double scale_at(double bytes) const;

  double latency_us_ = 0;
  double gb_per_s_ = 0;
  double factor_ = 1;
  bool ring_only_ = false;
  int measured_ranks_ = 0;
  std::vector<CollectiveRow> measured_;  // by rising size
};

}  // namespace ddpbench
