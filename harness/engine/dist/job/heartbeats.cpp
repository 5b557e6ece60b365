#include "engine/dist/job/heartbeats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/runtime/process.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostNamed = 4;

std::string and_more(std::size_t count, std::size_t named) {
  return count > named ? fmt::format(" and {} more", count - named) : "";
}

}  // namespace

void Heartbeats::hear(int rank, Heartbeat beat, double now_ms) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(rank);
  if (!entry.beat) entry.seen_running = is_running_here(beat.process);
  if (!entry.beat || entry.beat->number != beat.number) entry.changed_ms = now_ms;
  entry.beat = std::move(beat);
}

bool Heartbeats::has_joined(int rank) const {
  const std::lock_guard lock(mutex_);
  return entries_.at(rank).beat.has_value();
}

std::optional<LostRank> Heartbeats::dead() const {
  const std::lock_guard lock(mutex_);
  for (int rank = 0; rank < std::ssize(entries_); ++rank) {
    const Entry& entry = entries_[rank];
    if (!entry.beat || !entry.seen_running || is_running_here(entry.beat->process)) continue;
    return LostRank{rank, describe_locked(rank) +
                              ", has died: it crashed or was killed, as when memory runs out"};
  }
  return std::nullopt;
}

std::optional<LostRank> Heartbeats::silent(double now_ms, double limit_ms) const {
  const std::lock_guard lock(mutex_);
  for (int rank = 0; rank < std::ssize(entries_); ++rank) {
    const Entry& entry = entries_[rank];
    if (!entry.beat || now_ms - entry.changed_ms <= limit_ms) continue;
    return LostRank{rank,
                    fmt::format("{}, has not answered for {:.0f} s: it is dead, frozen or cut off",
                                describe_locked(rank), (now_ms - entry.changed_ms) / 1000)};
  }
  return std::nullopt;
}

std::string Heartbeats::describe_all() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> absent;
  std::map<std::string, std::vector<std::string>> by_phase;
  for (std::size_t rank = 0; rank < entries_.size(); ++rank) {
    if (const auto& beat = entries_[rank].beat) {
      by_phase[beat->phase].push_back(fmt::format("rank {} on {}", rank, beat->host));
    } else {
      absent.push_back(fmt::format("rank {}", rank));
    }
  }
  const auto some = [](std::vector<std::string> names) {
    const std::size_t count = names.size();
    names.resize(std::min(count, kMostNamed));
    return join(names, ", ") + and_more(count, kMostNamed);
  };
  if (!absent.empty()) return some(absent) + " never joined";
  std::vector<std::string> groups;
  groups.reserve(by_phase.size());
  for (const auto& [phase, names] : by_phase) groups.push_back(some(names) + " " + phase);
  return fmt::format(
      "every rank answers ({}), so a link, a device or the storage is stuck, or the job needs a "
      "longer --timeout",
      join(groups, "; "));
}

std::string Heartbeats::describe(int rank) const {
  const std::lock_guard lock(mutex_);
  return describe_locked(rank);
}

std::string Heartbeats::describe_locked(int rank) const {
  const auto& beat = entries_.at(rank).beat;
  if (!beat) return fmt::format("rank {}", rank);
  return fmt::format("rank {} on {}, last seen {}", rank, beat->host, beat->phase);
}

}  // namespace ddpbench
