#include "analysis/predict/link_model.hpp"

#include <algorithm>
#include <cmath>

#include "support/errors.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kLargestLatencyBytes = 65536;
// The largest message must take this many times as long as the fastest to show a bandwidth.
constexpr double kLeastTimeRatio = 3;

double tree_depth(int ranks) { return std::ceil(std::log2(ranks)); }
double ring_share(int ranks) { return 2.0 * (ranks - 1) / ranks; }

}  // namespace

LinkModel::LinkModel(const CollectiveSweep& sweep) : measured_ranks_(sweep.ranks.value_or(0)) {
  // Older nccl-tests logs do not name the operation, and on two ranks their figures do not show it.
  if (sweep.operation ? sweep.operation != "all_reduce" : measured_ranks_ > 2) {
    throw InputError("its table is not of an all-reduce");
  }
  if (sweep.sums_correct == false) throw InputError("its all-reduce gave wrong sums");
  if (measured_ranks_ < 2) throw InputError("a link needs a table of two or more ranks");
  measured_ = sweep.rows;
  measured_.insert(measured_.end(), sweep.buckets.begin(), sweep.buckets.end());
  std::erase_if(measured_, [](const auto& row) { return row.bytes <= 0 || row.time_us <= 0; });
  std::sort(measured_.begin(), measured_.end(),
            [](const auto& a, const auto& b) { return a.bytes < b.bytes; });
  const auto fastest =
      std::min_element(measured_.begin(), measured_.end(),
                       [](const auto& a, const auto& b) { return a.time_us < b.time_us; });
  if (measured_.empty() || measured_.front().bytes > kLargestLatencyBytes ||
      measured_.back().time_us < kLeastTimeRatio * fastest->time_us) {
    throw InputError(
        "its sizes must reach from 64 KiB or less to where the bandwidth sets the time, as with "
        "`all_reduce_perf -b 8 -e 256M -f 2`; or give --latency-us and --bandwidth-gb-per-s");
  }
  latency_us_ = fastest->time_us / (2 * tree_depth(measured_ranks_));
  gb_per_s_ = ring_share(measured_ranks_) * static_cast<double>(measured_.back().bytes) /
              (measured_.back().time_us - fastest->time_us) / 1000;
}

LinkModel LinkModel::varied(double factor, bool ring_only) const {
  LinkModel other = *this;
  other.factor_ = factor;
  other.ring_only_ = ring_only;
  return other;
}

double LinkModel::hops(int ranks) const { return ring_only_ ? ranks - 1 : tree_depth(ranks); }

double LinkModel::ring_us(double bytes, int ranks) const {
  return 2 * (ranks - 1) * latency_us_ + ring_share(ranks) * send_us(bytes);
}

double LinkModel::tree_us(double bytes, int ranks) const {
  return 2 * tree_depth(ranks) * latency_us_ + 2 * send_us(bytes);
}

double LinkModel::measured_us(double bytes) const {
  const auto size = [](const CollectiveRow& row) { return static_cast<double>(row.bytes); };
  const auto above = std::find_if(measured_.begin(), measured_.end(),
                                  [&](const CollectiveRow& row) { return size(row) >= bytes; });
  if (above == measured_.begin()) return above->time_us;
  const CollectiveRow& below = *(above - 1);
  if (above == measured_.end()) {
    return below.time_us + ring_share(measured_ranks_) * send_us(bytes - size(below));
  }
  return std::lerp(below.time_us, above->time_us,
                   (bytes - size(below)) / (size(*above) - size(below)));
}

double LinkModel::scale_at(double bytes) const {
  if (measured_.empty()) return 1;
  return measured_us(bytes) /
         std::min(ring_us(bytes, measured_ranks_), tree_us(bytes, measured_ranks_));
}

double LinkModel::all_reduce_ms(std::int64_t bytes, int ranks) const {
  const auto size = static_cast<double>(bytes);
  // A ring passes on one rank's share at a time, and a transport picks its protocol by what it is
  // handed. So the measured all-reduce that tells is the one with shares of the same size.
  // Fewer ranks stay with the message's own size, as larger ones are timed over fewer iterations.
  const double alike = size * std::min(measured_ranks_, ranks) / ranks;
  const double ring = scale_at(alike) * ring_us(size, ranks);
  const double tree = scale_at(size) * tree_us(size, ranks);
  return factor_ * (ring_only_ ? ring : std::min(ring, tree)) / 1000;
}

double LinkModel::all_gather_ms(std::int64_t bytes, int ranks) const {
  const double received = static_cast<double>(bytes) * (ranks - 1);
  return factor_ * (hops(ranks) * latency_us_ + send_us(received)) / 1000;
}

double LinkModel::broadcast_ms(std::int64_t bytes, int ranks) const {
  return factor_ * (hops(ranks) * latency_us_ + send_us(static_cast<double>(bytes))) / 1000;
}

}  // namespace ddpbench
