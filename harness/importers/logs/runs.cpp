#include "importers/logs/runs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace ddpbench {
namespace {

constexpr std::size_t kNoIndex = std::numeric_limits<std::size_t>::max();

const TrainingFormat* format_by_banner(TrainingFormats formats, LogLines lines) {
  for (const TrainingFormat* format : formats) {
    const auto is_banner = [&](const LogLine& line) { return format->is_banner(line.text); };
    if (std::any_of(lines.begin(), lines.end(), is_banner)) return format;
  }
  return nullptr;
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

  std::size_t positions() const { return counts_.size(); }
  std::optional<int> lowest_rank() const { return lowest_rank_; }

 private:
  std::map<Position, int> counts_;
  int most_ = 0;
  std::optional<int> lowest_rank_;
};

/// The line at which a run reached its furthest step. An error before it did not end the run.
std::size_t last_advance(const std::vector<StepLine>& steps) {
  const auto earlier = [](const StepLine& a, const StepLine& b) { return a.at < b.at; };
  return std::max_element(steps.begin(), steps.end(), earlier)->index;
}

std::size_t next_banner(const LogText& log, std::size_t first, std::size_t end) {
  for (const LogLine& line : lines_between(log.lines, first, end)) {
    if (format_by_banner(log.formats, {&line, 1}) != nullptr) return line.index;
  }
  return end;
}

/// Adds the runs from `first` to `end` that died before their first step, and returns the first
/// line that is left for the next run.
std::size_t add_early_crashes(const LogText& log, std::size_t first, std::size_t end,
                              std::vector<TrainingRun>& runs) {
  for (std::size_t banner = next_banner(log, first, end); banner < end;) {
    const std::size_t next = next_banner(log, banner + 1, end);
    // An error between the last banner and a step was survived.
    if (next == end && end != kNoIndex) break;
    if (auto failure = find_failure(lines_between(log.lines, banner, next))) {
      const LogLines own = lines_between(log.lines, first, banner + 1);
      runs.push_back(
          {.format = format_by_banner(log.formats, own), .lines = own, .failure = failure});
      first = banner + 1;
    }
    banner = next;
  }
  return first;
}

/// Ranks wait for each other in every step, so their times agree more closely than two runs' do.
bool ran_in_lockstep(const TrainingRun& run, const TrainingRun& next) {
  // Of the tools with a reader of their own, only this one prints on every rank.
  if (run.format != &kPytorchExample || next.format != run.format) return false;
  const std::size_t count = next.steps.size();
  if (count < 3 || run.steps.size() != count * run.joined_blocks) return false;
  const auto close = [](const Figure& a, const Figure& b, double share) {
    return std::abs(a.value_or(0) - b.value_or(0)) <= 2 * kTimeRoundingS + share * a.value_or(0);
  };
  std::size_t alike = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const StepLine& a = run.steps[i];
    const StepLine& b = next.steps[i];
    if (a.at != b.at || (i > 0 && b.at == next.steps[i - 1].at)) return false;
    if (close(a.step_s, b.step_s, 0.02) && close(a.mean_step_s, b.mean_step_s, 0.005)) ++alike;
  }
  return 5 * alike >= 4 * count;
}

/// A rank whose output fits into its buffer writes all of it at its exit, as if it were a run.
void add_run(std::vector<TrainingRun>& runs, TrainingRun run) {
  if (runs.empty() || !ran_in_lockstep(runs.back(), run)) return runs.push_back(std::move(run));
  TrainingRun& first = runs.back();
  first.steps.insert(first.steps.end(), run.steps.begin(), run.steps.end());
  if (!first.failure) first.failure = run.failure;
  ++first.joined_blocks;
}

}  // namespace

std::vector<std::size_t> find_starts(const LogText& log, const std::vector<StepLine>& steps) {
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
  // A job that counts its steps from the start of training resumes at any checkpoint.
  const bool resumes_anywhere =
      !steps.empty() && steps.front().format == &kStepLog && 3 * all.positions() > 2 * steps.size();
  std::vector<std::size_t> starts;
  Tail tail;
  for (std::size_t i = steps.size(); i-- > 1;) {
    const StepLine& line = steps[i];
    const StepLine& before = steps[i - 1];
    tail.add(line);
    const bool other_job =
        line.format != before.format || line.steps_per_epoch != before.steps_per_epoch;
    const bool restarts = (line.at < before.at && (opens_epoch(i) || resumes_anywhere)) ||
                          format_by_banner(log.formats, lines_between(log.lines, before.index,
                                                                      line.index)) != nullptr;
    if (other_job || (restarts && tail.is_whole_run(line, all.lowest_rank()))) {
      starts.push_back(i);
      tail = {};
    }
  }
  if (!steps.empty()) starts.push_back(0);
  std::reverse(starts.begin(), starts.end());
  return starts;
}

std::vector<TrainingRun> find_training_runs(const LogText& log,
                                            const std::vector<StepLine>& steps) {
  std::vector<TrainingRun> runs;
  if (steps.empty()) {
    // Buffering can put the error before the banner, and every rank may print both.
    const TrainingFormat* format = format_by_banner(log.formats, log.lines);
    const auto failure = format == nullptr ? std::nullopt : find_failure(log.lines);
    if (failure) runs.push_back({.format = format, .lines = log.lines, .failure = failure});
    return runs;
  }
  std::vector<std::size_t> starts = find_starts(log, steps);
  starts.push_back(steps.size());
  std::size_t first = add_early_crashes(log, 0, steps.front().index, runs);
  for (std::size_t i = 0; i + 1 < starts.size() && runs.size() <= kMostRuns; ++i) {
    const auto own = std::span(steps).subspan(starts[i], starts[i + 1] - starts[i]);
    const std::size_t after = own.back().index + 1;
    const std::size_t next = i + 2 < starts.size() ? steps[starts[i + 1]].index : kNoIndex;
    const std::size_t end = next_banner(log, after, next);
    TrainingRun run{.format = own.front().format,
                    .lines = lines_between(log.lines, first, after),
                    .closing = lines_between(log.lines, after, end),
                    .steps = {own.begin(), own.end()}};
    run.failure = find_failure(lines_between(log.lines, last_advance(run.steps), end));
    add_run(runs, std::move(run));
    first = add_early_crashes(log, after, next, runs);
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
