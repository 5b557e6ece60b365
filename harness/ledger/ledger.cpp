#include "ledger/ledger.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <stdexcept>

namespace ddpbench {
namespace {

using Intervals = std::vector<StepInterval>;

/// One rank's step, sorted by activity, and the ledger that is being filled from it.
struct Rank {
  explicit Rank(const RankStep& step)
      : last_transfer_end_ms(step.last_transfer_end_ms), blocked_groups(step.blocked_groups) {
    out.step_ms = step.step_ms;
    for (const StepInterval& interval : step.intervals) {
      by_activity.at(static_cast<std::size_t>(interval.activity)).push_back(interval);
    }
  }

  const Intervals& operator[](Activity activity) const {
    return by_activity[static_cast<std::size_t>(activity)];
  }
  Figure total(Activity activity) const {
    Figure sum;
    for (const StepInterval& interval : (*this)[activity])
      sum = sum.value_or(0) + interval.length();
    return sum;
  }
  void add(Part part, double ms) { out.ledger[part] = out.ledger[part].value_or(0) + ms; }

  std::array<Intervals, kActivityNames.size()> by_activity;
  double last_transfer_end_ms;
  std::span<const std::size_t> blocked_groups;
  RankLedger out;
};

using Ranks = std::vector<Rank>;

double shortest(std::span<const Rank> ranks, const auto& length_of) {
  double least = std::numeric_limits<double>::infinity();
  for (const Rank& rank : ranks) least = std::min(least, length_of(rank));
  return std::max(0.0, least);
}

bool inside(const StepInterval& inner, const Intervals& phases) {
  const double middle = (inner.begin_ms + inner.end_ms) / 2;
  return std::any_of(phases.begin(), phases.end(), [&](const StepInterval& phase) {
    return phase.begin_ms <= middle && middle <= phase.end_ms;
  });
}

/// Takes a collective's time out of the phase within which it ran.
void remove_from_phase(Rank& rank, const StepInterval& collective) {
  for (const auto& [activity, part] :
       {std::pair{Activity::forward, Part::forward}, std::pair{Activity::backward, Part::backward},
        std::pair{Activity::optimizer, Part::optimizer},
        std::pair{Activity::data, Part::data_wait}}) {
    if (inside(collective, rank[activity])) return rank.add(part, -collective.length());
  }
}

void add_peer_wait(Ranks& ranks, Rank& rank, double ms) {
  if (ranks.size() > 1) rank.add(Part::peer_wait, ms);
}

/// The root need not wait, so its interval may be shorter than the transfer; and when the root is
/// late, every receiver's is longer. So the transfer is the shortest that a receiver waited after
/// the root had arrived, with arrivals counted from the last transfer that all ranks left together.
void book_broadcast(Ranks& ranks, std::size_t i) {
  const auto arrival = [&](const Rank& rank) {
    return rank[Activity::broadcast][i].begin_ms - rank.last_transfer_end_ms;
  };
  const auto length = [&](const Rank& rank) { return rank[Activity::broadcast][i].length(); };
  const double received =
      shortest(std::span(ranks).subspan(ranks.size() > 1 ? 1 : 0), [&](const Rank& rank) {
        return length(rank) - std::max(0.0, arrival(ranks[0]) - arrival(rank));
      });
  const double transfer = std::max(received, shortest(ranks, length));
  for (Rank& rank : ranks) {
    const double own = std::min(transfer, length(rank));
    remove_from_phase(rank, rank[Activity::broadcast][i]);
    rank.add(Part::broadcast, own);
    add_peer_wait(ranks, rank, length(rank) - own);
  }
}

/// How much of a collective was spent behind gradient buckets that were launched before it.
double queued_ms(const Rank& rank, const StepInterval& collective) {
  double free_at = collective.begin_ms;
  for (std::size_t i = 0; i < rank[Activity::bucket].size(); ++i) {
    if (rank[Activity::bucket_ready][i].end_ms > collective.begin_ms) break;
    free_at = std::max(free_at, rank[Activity::bucket][i].end_ms);
  }
  return std::min(free_at, collective.end_ms) - collective.begin_ms;
}

void book_sync_bn(Ranks& ranks, std::size_t i) {
  const auto length = [&](const Rank& rank) { return rank[Activity::sync_bn][i].length(); };
  const double blocked = shortest(ranks, length);
  const double own = shortest(ranks, [&](const Rank& rank) {
    return length(rank) - queued_ms(rank, rank[Activity::sync_bn][i]);
  });
  for (Rank& rank : ranks) {
    remove_from_phase(rank, rank[Activity::sync_bn][i]);
    rank.add(Part::sync_bn, own);
    rank.add(Part::allreduce_exposed, blocked - own);
    rank.out.sync_bn_queued_ms = rank.out.sync_bn_queued_ms.value_or(0) + blocked - own;
    add_peer_wait(ranks, rank, length(rank) - blocked);
  }
}

void book_blocked(Ranks& ranks, std::size_t i) {
  const auto length = [&](const Rank& rank) { return rank[Activity::blocked][i].length(); };
  const auto group = [&](const Rank& rank) {
    return rank.blocked_groups.empty() ? 0 : rank.blocked_groups[i];
  };
  std::map<std::size_t, double> shortest_in;
  for (const Rank& rank : ranks) {
    double& least = shortest_in.try_emplace(group(rank), length(rank)).first->second;
    least = std::min(least, length(rank));
  }
  for (Rank& rank : ranks) {
    const double exposed = std::max(0.0, shortest_in[group(rank)]);
    remove_from_phase(rank, rank[Activity::blocked][i]);
    rank.add(Part::allreduce_exposed, exposed);
    add_peer_wait(ranks, rank, length(rank) - exposed);
  }
}

void book_metric_reduce(Ranks& ranks, std::size_t i) {
  const auto length = [&](const Rank& rank) { return rank[Activity::metric_reduce][i].length(); };
  const double own = shortest(ranks, length);
  for (Rank& rank : ranks) {
    rank.add(Part::metrics, own - length(rank));
    add_peer_wait(ranks, rank, length(rank) - own);
  }
}

/// The tail runs from the last gradient to the end of the last bucket.
void book_tail(Ranks& ranks) {
  const auto length = [](const Rank& rank) {
    return rank[Activity::bucket].back().end_ms - rank[Activity::bucket_ready].back().end_ms;
  };
  const double exposed = shortest(ranks, length);
  for (Rank& rank : ranks) {
    rank.add(Part::backward, -length(rank));
    rank.add(Part::allreduce_exposed, exposed);
    add_peer_wait(ranks, rank, length(rank) - exposed);
  }
}

Bucket describe_bucket(const Ranks& ranks, std::size_t i) {
  Bucket bucket{.bytes = ranks[0][Activity::bucket][i].bytes};
  bucket.transfer_ms =
      shortest(ranks, [&](const Rank& rank) { return rank[Activity::bucket][i].length(); });
  for (const Rank& rank : ranks) {
    const double ready =
        rank[Activity::bucket_ready][i].end_ms - rank[Activity::backward].back().begin_ms;
    bucket.ready_ms += ready / static_cast<double>(ranks.size());
  }
  return bucket;
}

Figure longest_lead(const Rank& rank, Activity phase) {
  // The phase's last interval: the optimizer's earlier one only frees gradients.
  if (rank[phase].empty()) return std::nullopt;
  const Intervals last = {rank[phase].back()};
  Figure longest;
  for (const Activity activity : {phase, Activity::sync_bn, Activity::bucket_ready}) {
    for (const StepInterval& interval : rank[activity]) {
      if (interval.lead_ms < 0 || !inside(interval, last)) continue;
      // SyncBatchNorm's forward pass makes the host wait, and so starts the lead from zero in
      // every layer: there the leads add up.
      const double lead = interval.lead_ms;
      longest = phase == Activity::forward ? longest.value_or(0) + lead
                                           : std::max(longest.value_or(0), lead);
    }
  }
  return longest;
}

std::ptrdiff_t count_of(const RankStep& step, Activity activity) {
  return std::count_if(step.intervals.begin(), step.intervals.end(),
                       [&](const StepInterval& interval) { return interval.activity == activity; });
}

}  // namespace

bool ran_same_collectives(std::span<const RankStep> ranks) {
  return std::all_of(ranks.begin(), ranks.end(), [&](const RankStep& rank) {
    const auto buckets = count_of(rank, Activity::bucket);
    bool alike = buckets == count_of(rank, Activity::bucket_ready) &&
                 (buckets == 0 || count_of(rank, Activity::backward) > 0);
    for (const Activity shared : {Activity::broadcast, Activity::sync_bn, Activity::metric_reduce,
                                  Activity::bucket, Activity::blocked}) {
      alike = alike && count_of(rank, shared) == count_of(ranks[0], shared);
    }
    return alike;
  });
}

StepLedger make_ledger(std::span<const RankStep> steps) {
  if (!ran_same_collectives(steps)) {
    throw std::runtime_error("the ranks ran different collectives in one step");
  }
  Ranks ranks(steps.begin(), steps.end());
  for (Rank& rank : ranks) {
    rank.out.ledger[Part::data_wait] = rank.total(Activity::data);
    rank.out.ledger[Part::forward] = rank.total(Activity::forward);
    rank.out.ledger[Part::backward] = rank.total(Activity::backward);
    rank.out.ledger[Part::optimizer] = rank.total(Activity::optimizer);
    rank.out.ledger[Part::metrics] = rank.total(Activity::metrics);
    rank.out.data_copy_ms = rank.total(Activity::copy);
    rank.out.host_lead_ms = {longest_lead(rank, Activity::forward),
                             longest_lead(rank, Activity::backward),
                             longest_lead(rank, Activity::optimizer)};
  }
  StepLedger step;
  const Rank& first = ranks.at(0);
  for (std::size_t i = 0; i < first[Activity::broadcast].size(); ++i) book_broadcast(ranks, i);
  for (std::size_t i = 0; i < first[Activity::sync_bn].size(); ++i) book_sync_bn(ranks, i);
  for (std::size_t i = 0; i < first[Activity::blocked].size(); ++i) book_blocked(ranks, i);
  for (std::size_t i = 0; i < first[Activity::metric_reduce].size(); ++i) {
    book_metric_reduce(ranks, i);
  }
  for (std::size_t i = 0; i < first[Activity::bucket].size(); ++i) {
    step.buckets.push_back(describe_bucket(ranks, i));
  }
  if (!step.buckets.empty()) book_tail(ranks);
  step.sync_bn_collectives = static_cast<int>(first[Activity::sync_bn].size());
  for (Rank& rank : ranks) {
    double rest = rank.out.step_ms;
    for (const Figure& ms : rank.out.ledger.ms) rest -= ms.value_or(0);
    rank.out.ledger[Part::other] = rest;
    step.ranks.push_back(rank.out);
  }
  return step;
}

}  // namespace ddpbench
