#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

namespace ddpbench {

/// Brings the ranks' records of one step together. Each rank adds its steps by rising number, at
/// its own pace. A step that some rank has skipped is dropped.
template <class Record>
class StepJoin {
 public:
  explicit StepJoin(std::size_t ranks) : waiting_(ranks) {}

  void add(std::size_t rank, std::int64_t step, Record record) {
    waiting_.at(rank).emplace_back(step, std::move(record));
  }

  /// The earliest step that every rank has added, by rank.
  std::optional<std::vector<Record>> take() {
    if (!align()) return std::nullopt;
    std::vector<Record> step;
    for (Queue& queue : waiting_) {
      step.push_back(std::move(queue.front().second));
      queue.pop_front();
    }
    return step;
  }

 private:
  using Queue = std::deque<std::pair<std::int64_t, Record>>;

  /// Drops records until all queues start with the same step. False if one runs empty first.
  bool align() {
    while (!waiting_.empty() && std::ranges::none_of(waiting_, &Queue::empty)) {
      const auto [behind, ahead] = std::ranges::minmax_element(
          waiting_, {}, [](const Queue& queue) { return queue.front().first; });
      if (behind->front().first == ahead->front().first) return true;
      behind->pop_front();
    }
    return false;
  }

  std::vector<Queue> waiting_;
};

}  // namespace ddpbench
