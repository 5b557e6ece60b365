#include "ledger/unfinished.hpp"

#include <fmt/core.h>

#include <map>

#include "ledger/step_join.hpp"
#include "ledger/tally.hpp"
#include "ledger/token_rate.hpp"
#include "results/io/steps_reader.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

/// A config value that is a positive number, small enough that three of them multiply safely.
std::optional<std::int64_t> count_in(const Settings& config, const std::string& key) {
  constexpr std::int64_t kLargest = 1 << 20;
  const auto found = config.find(key);
  const auto* value = found == config.end() ? nullptr : std::get_if<std::int64_t>(&found->second);
  if (value == nullptr || *value <= 0 || *value > kLargest) return std::nullopt;
  return *value;
}

/// The ranks that have rows, each with its place among them.
std::map<int, std::size_t> ranks_in(const std::filesystem::path& file) {
  std::map<int, long> reached;
  read_steps(file, [&](const StepRow& row) {
    if (const long expected = reached[row.rank]++; row.step != expected) {
      throw InputError(fmt::format("{}: rank {} has step {} where step {} belongs", file.string(),
                                   row.rank, row.step, expected));
    }
  });
  std::map<int, std::size_t> places;
  for (const auto& entry : reached) places.emplace(entry.first, places.size());
  return places;
}

Tally tally_whole_steps(const std::filesystem::path& file,
                        const std::map<int, std::size_t>& places) {
  Tally tally;
  StepJoin<RankLedger> join(places.size());
  read_steps(file, [&](const StepRow& row) {
    // A job that is still running may have added a rank since the first reading.
    if (!places.contains(row.rank)) return;
    join.add(places.at(row.rank), row.step, {row.step_ms, row.ledger});
    if (auto ranks = join.take()) tally.add({*std::move(ranks)});
  });
  return tally;
}

std::vector<RankResult> describe_ranks(const Result& result,
                                       const std::map<int, std::size_t>& places) {
  std::map<int, RankResult> known;
  for (const RankResult& rank : result.ranks) known[rank.rank] = rank;
  for (const HostInfo& host : result.machine.hosts) {
    for (const RankCpus& cpus : host.ranks) known[cpus.rank].host = host.name;
  }
  std::vector<RankResult> ranks;
  for (const auto& entry : places) ranks.emplace_back(known[entry.first]).rank = entry.first;
  return ranks;
}

}  // namespace

void summarise_unfinished(Result& result, const std::filesystem::path& steps_csv) {
  const auto places = ranks_in(steps_csv);
  if (std::ssize(places) < count_in(result.config, "world_size").value_or(1)) return;
  const Tally tally = tally_whole_steps(steps_csv, places);
  if (tally.steps() == 0) return;
  result.ranks = describe_ranks(result, places);
  result.allreduce.reset();  // steps.csv does not hold the buckets.

  Summary& summary = result.summary.emplace();
  summary.world_size = static_cast<int>(places.size());
  summary.batch_size = count_in(result.config, "batch_size");
  const auto passes = result.config.contains("accumulate") ? count_in(result.config, "accumulate")
                                                           : std::optional<std::int64_t>(1);
  if (summary.batch_size && passes) {
    summary.global_batch = *summary.batch_size * *passes * std::ssize(places);
  }
  add_caveat(result, "unfinished");
  tally.fill(result);
  fill_token_rate(result);
}

}  // namespace ddpbench
