#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/predict/traffic.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/studies/probes/device_timing.hpp"
#include "engine/studies/probes/probes.hpp"
#include "report/run/imported_text.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kSmallestBytes = 4;
constexpr std::int64_t kSizeFactor = 4;
constexpr std::int64_t kLargestGpuBytes = 256 * kMiB;
constexpr std::int64_t kLargestCpuBytes = 64 * kMiB;
constexpr std::int64_t kCopyBytes = 64 * kMiB;
// A message is left out if the largest one so far suggests that it would take longer than this.
constexpr double kLongestMessageUs = 1.5e6;
constexpr double kLongestPairUs = 0.25e6;
constexpr int kMostPairedRanks = 32;

class AllReduceStudy {
 public:
  explicit AllReduceStudy(Probe& probe) : probe_(probe), ranks_(probe.config.world_size) {}

  void run(bool pairs) {
    probe_.edit([&](Result& result) {
      result.collectives = {.operation = "all_reduce",
                            .ranks = ranks_,
                            .hosts = static_cast<int>(result.machine.hosts.size())};
    });
    if (probe_.session.device().gpu()) time_copies();
    if (!probe_.config.distributed()) return;
    probe_.stage("connecting the ranks");
    std::vector<int> all(static_cast<std::size_t>(ranks_));
    std::iota(all.begin(), all.end(), 0);
    timer_.emplace(probe_.session, all, "allreduce-all");
    probe_.edit([&](Result& result) {
      result.collectives.value().transport = timer_->transport();
      if (timer_->transport() == "store" && ranks_ > 1) add_caveat(result, "test_transport");
    });
    time_sizes();
    time_workload();
    if (pairs) time_pairs();
    edit([](CollectiveSweep& sweep) { sweep.sums_correct = true; });
    probe_.stage("closing the process groups");
    probe_.rendezvous.barrier();
    timer_.reset();
  }

 private:
  void edit(const std::function<void(CollectiveSweep&)>& change) {
    probe_.edit([&](Result& result) { change(result.collectives.value()); });
  }

  void check(bool correct, const std::string& what) {
    if (correct) return;
    edit([](CollectiveSweep& sweep) { sweep.sums_correct = false; });
    probe_.rendezvous.barrier();
    throw std::runtime_error(what + " gave wrong values: a link or a device corrupts data");
  }

  /// `bus_share` is what each link carries, as a share of `bytes`.
  static CollectiveRow row_of(std::int64_t bytes, const CollectiveTiming& timing,
                              double bus_share) {
    const double algorithm = static_cast<double>(bytes) / timing.time_us / 1000;
    return {bytes, timing.time_us, algorithm, algorithm * bus_share, timing.iterations};
  }

  const CollectiveRow& all_reduce(std::int64_t bytes) {
    if (const auto known = timed_.find(bytes); known != timed_.end()) return known->second;
    const std::string what = "an all-reduce of " + message_size(bytes);
    probe_.stage("timing " + what);
    const CollectiveTiming timing = timer_->all_reduce(bytes);
    check(timing.correct, what);
    return timed_[bytes] = row_of(bytes, timing, 2.0 * (ranks_ - 1) / ranks_);
  }

  bool ends_soon(std::int64_t bytes) const {
    if (timed_.empty()) return true;
    const CollectiveRow& largest = timed_.rbegin()->second;
    const double latency_us = timed_.begin()->second.time_us;
    return bytes <= largest.bytes || (largest.time_us - latency_us) * static_cast<double>(bytes) <
                                         kLongestMessageUs * static_cast<double>(largest.bytes);
  }

  void time_sizes() {
    const std::int64_t most = probe_.session.device().gpu() ? kLargestGpuBytes : kLargestCpuBytes;
    for (auto bytes = kSmallestBytes; bytes <= most && ends_soon(bytes); bytes *= kSizeFactor) {
      const CollectiveRow& row = all_reduce(bytes);
      edit([&](CollectiveSweep& sweep) { sweep.rows.push_back(row); });
    }
  }

  static std::int64_t largest_bytes(const std::vector<BackwardMessage>& messages) {
    return std::ranges::max(messages, {}, &BackwardMessage::bytes).bytes;
  }

  void time_sync_batch_norm(std::int64_t widest_bytes) {
    probe_.stage("timing SyncBatchNorm's all-gather");
    // The widest layer's means and deviations, and the number of values behind them.
    const std::int64_t own = widest_bytes + 4;
    const CollectiveTiming timing = timer_->all_gather(own);
    check(timing.correct, "an all-gather");
    edit([&](CollectiveSweep& sweep) {
      sweep.sync_bn_all_gather = row_of(own * ranks_, timing, (ranks_ - 1.0) / ranks_);
    });
  }

  void time_workload() {
    const Config& config = probe_.config;
    const auto model =
        workload_of(config).make_model(config, probe_.session.inputs().classes(config));
    const Traffic traffic = ddp_traffic(describe_shape(*model, config), config.stored);
    if (!traffic.norms.empty()) time_sync_batch_norm(largest_bytes(traffic.norms));
    if (!ends_soon(largest_bytes(traffic.buckets))) {
      probe_.edit([&](Result& result) {
        result.warnings.push_back(fmt::format(
            "{}'s gradient buckets were left out: one would take over {} s on this link.",
            config.workload, kLongestMessageUs / 1e6));
      });
      return;
    }
    std::vector<CollectiveRow> buckets;
    for (const BackwardMessage& bucket : traffic.buckets)
      buckets.push_back(all_reduce(bucket.bytes));
    edit([&](CollectiveSweep& sweep) { sweep.buckets = buckets; });
  }

  /// Each pair has a group of its own for as long as it is timed.
  void time_pair(int first, int second, std::int64_t bytes) {
    const std::string name = fmt::format("ranks {} and {}", first, second);
    probe_.stage("timing " + name);
    std::vector<double> own;
    if (const int rank = probe_.rendezvous.rank(); rank == first || rank == second) {
      pair_.emplace(probe_.session, std::vector{first, second},
                    fmt::format("pair-{}-{}", first, second));
      const CollectiveTiming small = pair_->all_reduce(kSmallestBytes);
      const CollectiveTiming large = pair_->all_reduce(bytes);
      own = {small.time_us, large.time_us, small.correct && large.correct ? 1.0 : 0.0};
      pair_.reset();
    }
    const std::vector<double> heard = all_gather_values(probe_.rendezvous, own).at(first);
    check(heard.at(2) != 0, "an all-reduce between " + name);
    edit([&](CollectiveSweep& sweep) {
      sweep.pairs.push_back(
          {{first, second}, heard[0], bytes, row_of(bytes, {heard[1]}, 1).bus_gb_per_s});
    });
  }

  void time_pairs() {
    std::int64_t bytes = kSmallestBytes;
    for (const auto& [size, row] : timed_) {
      const double transfer_us = row.time_us - timed_.begin()->second.time_us;
      if (size <= kLargestCpuBytes && transfer_us < kLongestPairUs) bytes = size;
    }
    for (int first = 0; first < ranks_; ++first) {
      for (int second = first + 1; second < ranks_; ++second) time_pair(first, second, bytes);
    }
  }

  void time_copies() {
    Rendezvous& rendezvous = probe_.rendezvous;
    const Device& device = probe_.session.device();
    double own = 0;
    for (int rank = 0; rank < ranks_; ++rank) {
      probe_.stage(fmt::format("timing copies to rank {}'s GPU", rank));
      if (rank == rendezvous.rank()) own = host_to_device_gb_per_s(device, kCopyBytes, [] {});
      rendezvous.barrier();
    }
    const std::vector<double> alone = all_gather_values(rendezvous, own);
    std::vector<double> together;
    if (ranks_ > 1) {
      together = all_gather_values(
          rendezvous, host_to_device_gb_per_s(device, kCopyBytes, [&] { rendezvous.barrier(); }));
    }
    edit([&](CollectiveSweep& sweep) {
      for (int rank = 0; rank < ranks_; ++rank) {
        sweep.host_to_device.push_back({rank, kCopyBytes, alone.at(rank)});
        if (ranks_ > 1) sweep.host_to_device.back().together_gb_per_s = together.at(rank);
      }
    });
  }

  Probe& probe_;
  int ranks_;
  std::optional<CollectiveTimer> timer_;
  std::optional<CollectiveTimer> pair_;
  std::map<std::int64_t, CollectiveRow> timed_;
};

}  // namespace

int allreduce_study(const Launch& launch, StudyConfig study, const OptionalPath& out, bool pairs) {
  apply_flags(study, {{"data", Setting(std::string("synthetic"))}});
  const auto check = [&](const Probe& probe) {
    const int ranks = probe.config.world_size;
    if (pairs && (ranks < 2 || ranks > kMostPairedRanks)) {
      throw InputError(fmt::format("--pairs takes 2 to {} ranks, not {}; see --np and --world-size",
                                   kMostPairedRanks, ranks));
    }
    if (!probe.config.distributed() && !probe.session.device().gpu()) {
      throw InputError("one rank on a CPU has no link to measure: start more, as with --np 2");
    }
  };
  // Held here so that an error does not destroy a group on which a peer is waiting.
  std::optional<AllReduceStudy> held;
  return run_probe("allreduce", pairs ? "pairs" : "", launch, study, out, check,
                   [&](Probe& probe) { held.emplace(probe).run(pairs); });
}

}  // namespace ddpbench
