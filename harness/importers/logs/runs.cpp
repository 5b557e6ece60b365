#include "importers/logs/runs.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

namespace ddpbench {
namespace {

// Apex's and NVIDIA's scripts grew from PyTorch's example and print its banner too, so it is last.
const std::array kFormats = {&kTimm, &kApex, &kTorchvision, &kDeepLearningExamples,
                             &kPytorchExample};

std::vector<StepLine> find_steps(LogLines lines) {
  std::vector<StepLine> steps;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    for (const TrainingFormat* format : kFormats) {
      auto step = format->parse_step(lines[i].whole_figures());
      if (!step) continue;
      step->format = format;
      step->index = i;
      step->rank = lines[i].rank;
      steps.push_back(*step);
      break;
    }
  }
  return steps;
}

const TrainingFormat* format_by_banner(LogLines lines) {
  for (const TrainingFormat* format : kFormats) {
    const auto is_banner = [&](const LogLine& line) { return format->is_banner(line.text); };
    if (std::any_of(lines.begin(), lines.end(), is_banner)) return format;
  }
  return nullptr;
}

LogLines between(LogLines lines, std::size_t first, std::size_t end) {
  return lines.subspan(first, end - first);
}

/// The step lines from some point to the end of their run.
class Tail {
 public:
  void add(const StepLine& line) {
    most_ = std::max(most_, ++counts_[line.at]);
    if (line.rank) lowest_rank_ = std::min(lowest_rank_.value_or(*line.rank), *line.rank);
  }

  /// A whole run starts at its lowest step, with every rank. If more ranks print later steps than
  /// that one, their first lines lie further up.
  bool is_whole_run(const StepLine& first, std::optional<int> lowest_rank) const {
    return counts_.begin()->first == first.at && counts_.begin()->second == most_ &&
           (!lowest_rank_ || lowest_rank_ == lowest_rank);
  }

  std::optional<int> lowest_rank() const { return lowest_rank_; }

 private:
  std::map<Position, int> counts_;
  int most_ = 0;
  std::optional<int> lowest_rank_;
};

/// The positions in `steps` at which runs start, in order.
std::vector<std::size_t> find_starts(LogLines lines, const std::vector<StepLine>& steps) {
  Tail all;
  std::int64_t first_printed = std::numeric_limits<std::int64_t>::max();
  for (const StepLine& line : steps) {
    all.add(line);
    first_printed = std::min(first_printed, line.at.step);
  }
  // Apex and NVIDIA's examples print first after one whole interval, whatever its length.
  const auto opens_epoch = [&](std::size_t i) {
    const std::int64_t step = steps[i].at.step;
    return step <= std::max<std::int64_t>(1, first_printed) ||
           (i + 1 < steps.size() && steps[i + 1].at.step == 2 * step);
  };
  std::vector<std::size_t> starts;
  Tail tail;
  for (std::size_t i = steps.size(); i-- > 1;) {
    const StepLine& line = steps[i];
    const StepLine& before = steps[i - 1];
    tail.add(line);
    const bool other_job =
        line.format != before.format || line.steps_per_epoch != before.steps_per_epoch;
    const bool restarts = (line.at < before.at && opens_epoch(i)) ||
                          format_by_banner(between(lines, before.index, line.index)) != nullptr;
    if (other_job || (restarts && tail.is_whole_run(line, all.lowest_rank()))) {
      starts.push_back(i);
      tail = {};
    }
  }
  if (!steps.empty()) starts.push_back(0);
  std::reverse(starts.begin(), starts.end());
  return starts;
}

/// The line at which a run reached its furthest step. An error before it did not end the run.
std::size_t last_advance(const std::vector<StepLine>& steps) {
  const auto earlier = [](const StepLine& a, const StepLine& b) { return a.at < b.at; };
  return std::max_element(steps.begin(), steps.end(), earlier)->index;
}

std::size_t next_banner(LogLines lines, std::size_t first, std::size_t end) {
  while (first < end && format_by_banner(lines.subspan(first, 1)) == nullptr) ++first;
  return first;
}

/// Adds the runs from `first` to `end` that died before their first step, and returns the first
/// line that is left for the next run.
std::size_t add_early_crashes(LogLines lines, std::size_t first, std::size_t end,
                              std::vector<TrainingRun>& runs) {
  for (std::size_t banner = next_banner(lines, first, end); banner < end;) {
    const std::size_t next = next_banner(lines, banner + 1, end);
    // An error between the last banner and a step was survived.
    if (next == end && end < lines.size()) break;
    if (auto failure = find_failure(between(lines, banner, next))) {
      const LogLines own = between(lines, first, banner + 1);
      runs.push_back({.format = format_by_banner(own), .lines = own, .failure = failure});
      first = banner + 1;
    }
    banner = next;
  }
  return first;
}

}  // namespace

std::vector<TrainingRun> find_training_runs(LogLines lines) {
  const std::vector<StepLine> steps = find_steps(lines);
  std::vector<TrainingRun> runs;
  if (steps.empty()) {
    // Buffering can put the error before the banner, and every rank may print both.
    const TrainingFormat* format = format_by_banner(lines);
    const auto failure = format == nullptr ? std::nullopt : find_failure(lines);
    if (failure) runs.push_back({.format = format, .lines = lines, .failure = failure});
    return runs;
  }
  std::vector<std::size_t> starts = find_starts(lines, steps);
  starts.push_back(steps.size());
  std::size_t first = add_early_crashes(lines, 0, steps.front().index, runs);
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    const auto own = std::span(steps).subspan(starts[i], starts[i + 1] - starts[i]);
    const std::size_t after = own.back().index + 1;
    const std::size_t next = i + 2 < starts.size() ? steps[starts[i + 1]].index : lines.size();
    const std::size_t end = next_banner(lines, after, next);
    TrainingRun& run = runs.emplace_back();
    run.format = own.front().format;
    run.lines = between(lines, first, after);
    run.closing = between(lines, after, end);
    run.steps.assign(own.begin(), own.end());
    run.failure = find_failure(between(lines, last_advance(run.steps), end));
    first = add_early_crashes(lines, after, next, runs);
  }
  return runs;
}

std::vector<std::vector<StepLine>> lines_by_rank(std::vector<StepLine> steps) {
  std::sort(steps.begin(), steps.end(), [](const StepLine& a, const StepLine& b) {
    return std::tie(a.at, a.rank, a.mean_data_s, a.index) <
           std::tie(b.at, b.rank, b.mean_data_s, b.index);
  });
  std::vector<std::span<const StepLine>> groups;
  std::map<std::size_t, std::size_t> sizes;
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end = std::find_if(first, steps.end(),
                                  [&](const StepLine& line) { return line.at != first->at; });
    ++sizes[groups.emplace_back(first, end).size()];
    first = end;
  }
  std::size_t ranks = 0;
  std::size_t most = 0;
  for (const auto& [size, count] : sizes) {
    if (count >= most) std::tie(ranks, most) = std::pair(size, count);
  }
  std::vector<std::vector<StepLine>> by_rank(ranks);
  for (const auto& group : groups) {
    if (group.size() < ranks) continue;
    for (std::size_t rank = 0; rank < ranks; ++rank) by_rank[rank].push_back(group[rank]);
  }
  return by_rank;
}

}  // namespace ddpbench
