#include "importers/traces/joined_ranks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/profile/profiles.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

[[noreturn]] void refuse_pair(const RankReading& a, const RankReading& b, std::string_view why) {
  throw InputError(fmt::format(
      "{} and {} {}. Pass the traces of one job at a time, or set two jobs side by side with "
      "`compare`",
      a.origin.file.string(), b.origin.file.string(), why));
}

/// Adds a later trace of the same rank. The kernel tables stay those of the first.
void append_reading(RankReading& rank, RankReading later) {
  if (later.steps.front().number <= rank.steps.back().number) {
    refuse_pair(rank, later,
                fmt::format("both hold the same steps of rank {}{}", *rank.origin.rank,
                            rank.origin.world_size
                                ? ""
                                : " (they state no rank: name the files rank0.json, rank1.json)"));
  }
  std::ranges::move(later.steps, std::back_inserter(rank.steps));
  for (const auto total : {&TracedRank::span_ms, &TracedRank::idle_ms, &TracedRank::compute_ms,
                           &TracedRank::communication_ms}) {
    if (rank.totals.*total) *(rank.totals.*total) += (later.totals.*total).value_or(0);
  }
  rank.warnings.merge(later.warnings);
}

/// The ledger takes the first rank for the root of DDP's broadcast.
RankStep with_collectives(const TracedStep& traced, bool root_is_first) {
  RankStep step = traced.phases;
  for (const CollectiveCall& call : traced.collectives) {
    const bool is_plain = call.activity == Activity::broadcast && !root_is_first;
    const Activity activity = is_plain ? Activity::blocked : call.activity;
    step.intervals.push_back({.activity = activity,
                              .begin_ms = TraceSpan{traced.begin_ns, call.blocked.begin_ns}.ms(),
                              .end_ms = TraceSpan{traced.begin_ns, call.blocked.end_ns}.ms()});
    if (activity == Activity::blocked) step.blocked_groups.push_back(call.facts.group);
  }
  return step;
}

std::vector<RankStep> steps_at(const std::vector<RankReading>& ranks, std::size_t index) {
  std::vector<RankStep> steps;
  steps.reserve(ranks.size());
  for (const RankReading& rank : ranks) {
    steps.push_back(with_collectives(rank.steps[index], ranks.front().origin.rank == 0));
  }
  return steps;
}

bool can_pair(const std::vector<RankReading>& ranks, std::size_t index) {
  const auto name = [](const CollectiveCall& call) -> const auto& { return call.facts.name; };
  return std::ranges::all_of(ranks,
                             [&](const RankReading& rank) {
                               return std::ranges::equal(rank.steps[index].collectives,
                                                         ranks[0].steps[index].collectives, {},
                                                         name, name);
                             }) &&
         ran_same_collectives(steps_at(ranks, index));
}

void drop_steps(std::vector<RankReading>& ranks, const std::set<std::int64_t>& numbers) {
  for (RankReading& rank : ranks) {
    std::erase_if(rank.steps,
                  [&](const TracedStep& step) { return numbers.contains(step.number); });
  }
}

void keep_common_steps(std::vector<RankReading>& ranks, std::set<std::string>& warnings) {
  std::map<std::int64_t, std::size_t> holders;
  for (const RankReading& rank : ranks) {
    for (const TracedStep& step : rank.steps) ++holders[step.number];
  }
  std::set<std::int64_t> partial;
  for (const auto& [number, count] : holders) {
    if (count < ranks.size()) partial.insert(number);
  }
  if (partial.empty()) return;
  if (partial.size() == holders.size()) {
    refuse_pair(ranks.front(), ranks.back(), "are among traces that have no step in common");
  }
  drop_steps(ranks, partial);
  warnings.insert(fmt::format("Steps that some rank's trace lacks are left out: {} of {}.",
                              partial.size(), holders.size()));
}

}  // namespace

std::vector<RankReading> join_rank_readings(std::vector<RankReading> readings) {
  std::ranges::stable_sort(readings, {}, [](const RankReading& reading) {
    return std::pair{reading.origin.rank, reading.steps.front().number};
  });
  std::vector<RankReading> ranks;
  for (RankReading& reading : readings) {
    if (!ranks.empty() && reading.origin.world_size != ranks[0].origin.world_size) {
      refuse_pair(ranks[0], reading, "state different numbers of ranks");
    }
    if (!ranks.empty() && reading.steps_from != ranks[0].steps_from) {
      refuse_pair(ranks[0], reading, "mark their steps in different ways");
    }
    if (!ranks.empty() && reading.origin.rank == ranks.back().origin.rank) {
      append_reading(ranks.back(), std::move(reading));
    } else {
      ranks.push_back(std::move(reading));
    }
  }
  return ranks;
}

std::optional<Profile> profile_of(const std::vector<RankReading>& ranks) {
  std::vector<Profile> profiles;
  for (const RankReading& rank : ranks) {
    if (!rank.profile) return std::nullopt;
    profiles.push_back(*rank.profile);
  }
  return join_profiles(profiles);
}

bool align_steps(std::vector<RankReading>& ranks, std::set<std::string>& warnings) {
  keep_common_steps(ranks, warnings);
  const std::size_t count = ranks[0].steps.size();
  std::set<std::int64_t> unlike;
  for (std::size_t i = 0; i < count; ++i) {
    if (!can_pair(ranks, i)) unlike.insert(ranks[0].steps[i].number);
  }
  if (unlike.empty()) return true;
  if (2 * unlike.size() > count) return false;
  drop_steps(ranks, unlike);
  warnings.insert(fmt::format(
      "Steps in which the ranks' traces hold different collectives are left out: {} of {}.",
      unlike.size(), count));
  return true;
}

StepLedger ledger_of_step(const std::vector<RankReading>& ranks, std::size_t index, bool paired) {
  const std::vector<RankStep> steps = steps_at(ranks, index);
  if (paired) return make_ledger(steps);
  StepLedger ledger;
  for (const RankStep& step : steps) {
    if (!ran_same_collectives({&step, 1})) {
      throw InputError(ranks[0].origin.file.string() + ": a step's ledger is damaged");
    }
    ledger.ranks.push_back(make_ledger({&step, 1}).ranks[0]);
  }
  return ledger;
}

}  // namespace ddpbench
