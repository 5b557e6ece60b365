#include "importers/watched/joined_steps.hpp"

#include <algorithm>
#include <deque>

#include "importers/watched/watch_folder.hpp"
#include "ledger/interval_file.hpp"
#include "ledger/step_join.hpp"

namespace ddpbench {
namespace {

/// Null unless every rank knows its part.
Figure sum_over(const std::vector<RecordedStep>& ranks, Figure RecordedStep::*count) {
  double sum = 0;
  for (const RecordedStep& rank : ranks) {
    if (!(rank.*count)) return std::nullopt;
    sum += *(rank.*count);
  }
  return sum;
}

void drop_collectives(RankStep& step) {
  std::erase_if(step.intervals, [](const StepInterval& interval) {
    return interval.activity != Activity::data && interval.activity != Activity::forward &&
           interval.activity != Activity::backward && interval.activity != Activity::optimizer;
  });
}

std::pair<StepOutline, StepLedger> describe_step(std::vector<RecordedStep> ranks) {
  StepOutline outline{.number = ranks[0].number,
                      .step_ms = ranks[0].step.step_ms,
                      .ended_at_s = ranks[0].ended_at_s.value_or(0),
                      .samples = sum_over(ranks, &RecordedStep::samples),
                      .tokens = sum_over(ranks, &RecordedStep::tokens)};
  std::vector<RankStep> steps;
  for (RecordedStep& rank : ranks) {
    outline.interruptions.insert(rank.interruptions.begin(), rank.interruptions.end());
    steps.push_back(std::move(rank.step));
  }
  outline.collectives_match = ran_same_collectives(steps);
  if (!outline.collectives_match) std::ranges::for_each(steps, drop_collectives);
  StepLedger ledger = make_ledger(steps);
  for (const RankLedger& rank : ledger.ranks) {
    outline.data_wait_ms = std::max(outline.data_wait_ms, rank.ledger[Part::data_wait].value_or(0));
  }
  return {std::move(outline), std::move(ledger)};
}

}  // namespace

void for_each_joined_step(const std::filesystem::path& folder, const std::vector<RankFacts>& ranks,
                          const std::function<void(const StepOutline&, const StepLedger&)>& take) {
  std::deque<IntervalReader> files;
  for (const RankFacts& rank : ranks) files.emplace_back(intervals_file(folder, rank.rank));
  const bool any_loads =
      std::ranges::any_of(ranks, [](const RankFacts& rank) { return rank.loader.has_value(); });
  StepJoin<RecordedStep> join(files.size());
  for (bool more = true; more;) {
    more = false;
    for (std::size_t place = 0; place < files.size(); ++place) {
      auto step = files[place].next();
      if (!step) continue;
      more = true;
      // This rank is sent its batches by one that loads, and that has counted them.
      if (any_loads && !ranks[place].loader && ranks[place].batch_from_input == true) {
        step->samples = step->tokens = 0;
      }
      const std::int64_t number = step->number;
      join.add(place, number, *std::move(step));
    }
    while (auto step = join.take()) std::apply(take, describe_step(*std::move(step)));
  }
}

std::vector<StepOutline> outline_steps(const std::filesystem::path& folder,
                                       const std::vector<RankFacts>& ranks) {
  std::vector<StepOutline> steps;
  for_each_joined_step(folder, ranks,
                       [&](const StepOutline& step, const StepLedger&) { steps.push_back(step); });
  return steps;
}

}  // namespace ddpbench
