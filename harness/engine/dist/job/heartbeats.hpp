#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace ddpbench {

/// What a rank tells the others several times a second.
struct Heartbeat {
  std::int64_t number = 0;
  std::string host;
  std::string process;  ///< As this_process() names it.
  std::string phase;
};

/// A rank that is gone, and the sentence that says so.
struct LostRank {
  int rank = 0;
  std::string message;
};

/// What one rank knows of all ranks, itself included. Times are its own host_ms().
class Heartbeats {
 public:
  explicit Heartbeats(int size) : entries_(static_cast<std::size_t>(size)) {}

  void hear(int rank, Heartbeat beat, double now_ms);
  bool has_joined(int rank) const;

  /// The first rank on this host whose process has ended.
  std::optional<LostRank> dead() const;
  /// The first rank that has joined, and has sent no new heartbeat for `limit_ms`.
  std::optional<LostRank> silent(double now_ms, double limit_ms) const;
  /// The ranks that have not joined; if all have, which rank is in which phase.
  std::string describe_all() const;
  /// "rank 3 on gpu07, last seen in measured step 12"
  std::string describe(int rank) const;

 private:
  struct Entry {
    std::optional<Heartbeat> beat;
    double changed_ms = 0;
    bool seen_running = false;
  };
  std::string describe_locked(int rank) const;

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace ddpbench
