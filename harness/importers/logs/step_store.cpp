#include "importers/logs/step_store.hpp"

#include <algorithm>
#include <tuple>

namespace ddpbench {
namespace {

constexpr std::int64_t kLargestStride = std::int64_t{1} << 20U;

/// The lines that the ranks printed for one step.
using SameStep = std::span<StepLine* const>;

std::vector<SameStep> group_by_step(std::vector<StepLine*>& lines) {
  std::sort(lines.begin(), lines.end(), [](const StepLine* a, const StepLine* b) {
    return std::tie(a->at, a->rank, a->index) < std::tie(b->at, b->rank, b->index);
  });
  std::vector<SameStep> groups;
  for (auto first = lines.begin(); first != lines.end();) {
    const auto end = std::find_if(first, lines.end(),
                                  [&](const StepLine* line) { return line->at != (*first)->at; });
    groups.emplace_back(first, end);
    first = end;
  }
  return groups;
}

/// A line without a format is one that goes.
void fold(SameStep group, SameStep next, std::int64_t kept_step) {
  for (std::size_t rank = 0; rank < group.size(); ++rank) {
    StepLine& line = *group[rank];
    FoldedLines& into = next[rank]->folded;
    const auto own_steps = static_cast<double>(line.at.step - kept_step - line.folded.steps);
    into.lines += line.folded.lines + 1;
    into.steps += line.at.step - kept_step;
    into.seconds += line.folded.seconds + line.step_s.value_or(0) * own_steps;
    into.data_s += line.folded.data_s + line.data_s.value_or(0) * own_steps;
    line.format = nullptr;
  }
}

void drop_with_its_epoch(SameStep group, SameStep next) {
  FoldedLines& into = next.front()->folded;
  into.epochs +=
      group.front()->folded.epochs + (group.front()->at.epoch != next.front()->at.epoch ? 1 : 0);
  for (StepLine* line : group) {
    into.lines += line->folded.lines + 1;
    line->format = nullptr;
  }
}

struct ThinningRules {
  std::int64_t most_lines;
  std::int64_t epoch_stride;
  std::size_t recent_index;  ///< From here on, other ranks' lines may be yet to come.
  bool keeps_pauses;
};

/// Returns whether a higher `most_lines` would free more.
bool thin_run(const std::vector<SameStep>& groups, const ThinningRules& rules) {
  const auto is_recent = [&](SameStep group) {
    return std::any_of(group.begin(), group.end(),
                       [&](const StepLine* line) { return line->index >= rules.recent_index; });
  };
  const auto recent = std::find_if(groups.begin(), groups.end(), is_recent);
  const std::int64_t last_epoch =
      (recent == groups.end() ? groups.back() : *recent).front()->at.epoch;
  const std::int64_t first_epoch = groups.front().front()->at.epoch;
  bool held_back = false;
  Position kept = groups.front().front()->at;
  for (auto group = groups.begin() + 1; recent - group > 1; ++group) {
    const StepLine& line = *group->front();
    const StepLine& next = *group[1].front();
    const std::int64_t epoch = line.at.epoch;
    if (epoch > first_epoch + 1 && epoch < last_epoch && epoch % rules.epoch_stride != 0) {
      drop_with_its_epoch(*group, group[1]);
      continue;
    }
    // A run's second line tells find_starts how often it prints.
    const bool may_go = group > groups.begin() + 1 && kept.epoch == epoch &&
                        next.at.epoch == epoch && group->size() == group[1].size() &&
                        !(rules.keeps_pauses && (line.after_pause || next.after_pause));
    if (may_go && line.folded.lines + next.folded.lines + 2 <= rules.most_lines) {
      fold(*group, group[1], kept.step);
    } else {
      held_back = held_back || may_go;
      kept = line.at;
    }
  }
  return held_back;
}

}  // namespace

void StepStore::add(const StepLine& line) {
  const auto figures = [](const StepLine& each) {
    return std::tie(each.at, each.rank, each.step_s, each.data_s);
  };
  const bool echoes = !steps.empty() && line.step_s && figures(steps.back()) == figures(line) &&
                      steps.back().stamp_s.has_value() != line.stamp_s.has_value();
  if (!echoes) return steps.push_back(line);
  if (!line.stamp_s) return;
  steps.back().stamp_s = line.stamp_s;
  steps.back().stamp_rounding_s = line.stamp_rounding_s;
}

bool StepStore::thin_once(const LogText& log) {
  const auto pauses = std::ranges::count_if(steps, &StepLine::after_pause);
  const ThinningRules rules{lines_per_step_line_, epoch_stride_,
                            steps[steps.size() - steps.size() / 8 - 1].index,
                            16 * pauses < std::ssize(steps)};
  std::vector<std::size_t> starts = find_starts(log, steps);
  starts.push_back(steps.size());
  bool held_back = false;
  for (std::size_t run = 0; run + 1 < starts.size(); ++run) {
    std::vector<StepLine*> lines;
    for (std::size_t i = starts[run]; i < starts[run + 1]; ++i) lines.push_back(&steps[i]);
    held_back = thin_run(group_by_step(lines), rules) || held_back;
  }
  std::erase_if(steps, [](const StepLine& line) { return line.format == nullptr; });
  return held_back;
}

bool StepStore::thin(const LogText& log) {
  const std::size_t target = steps.size() / 2;
  while (epoch_stride_ <= kLargestStride) {
    const bool held_back = thin_once(log);
    if (steps.size() <= target) return true;
    (held_back ? lines_per_step_line_ : epoch_stride_) *= 2;
  }
  return false;
}

}  // namespace ddpbench
