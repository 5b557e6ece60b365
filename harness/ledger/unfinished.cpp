#include "ledger/unfinished.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ledger/statistics.hpp"
#include "results/io/steps_reader.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kShortRun = 20;

struct RankSteps {
  std::vector<double> step_ms;
  Ledger total_ms;
};

/// A config value that is a positive number, small enough that three of them multiply safely.
std::optional<std::int64_t> count_in(const Settings& config, const std::string& key) {
  constexpr std::int64_t kLargest = 1 << 20;
  const auto found = config.find(key);
  const auto* value = found == config.end() ? nullptr : std::get_if<std::int64_t>(&found->second);
  if (value == nullptr || *value <= 0 || *value > kLargest) return std::nullopt;
  return *value;
}

/// The number of steps that all ranks reached.
long count_whole_steps(const std::filesystem::path& file, std::optional<std::int64_t> world_size) {
  std::map<int, long> reached;
  read_steps(file, [&](const StepRow& row) {
    if (const long expected = reached[row.rank]++; row.step != expected) {
      throw InputError(fmt::format("{}: rank {} has step {} where step {} belongs", file.string(),
                                   row.rank, row.step, expected));
    }
  });
  if (reached.empty() || std::ssize(reached) < world_size.value_or(0)) return 0;
  long whole = reached.begin()->second;
  for (const auto& [rank, steps] : reached) whole = std::min(whole, steps);
  return whole;
}

std::map<int, RankSteps> gather(const std::filesystem::path& file, long whole_steps) {
  std::map<int, RankSteps> ranks;
  read_steps(file, [&](const StepRow& row) {
    if (row.step >= whole_steps) return;
    RankSteps& rank = ranks[row.rank];
    rank.step_ms.push_back(row.step_ms);
    for (std::size_t part = 0; part < kPartCount; ++part) {
      Figure& total = rank.total_ms.ms[part];
      if (const Figure& ms = row.ledger.ms[part]) total = total.value_or(0) + *ms;
    }
  });
  return ranks;
}

std::vector<RankResult> describe_ranks(const Result& result,
                                       const std::map<int, RankSteps>& steps) {
  std::map<int, RankResult> known;
  for (const RankResult& rank : result.ranks) known[rank.rank] = rank;
  for (const HostInfo& host : result.machine.hosts) {
    for (const RankCpus& cpus : host.ranks) known[cpus.rank].host = host.name;
  }
  std::vector<RankResult> ranks;
  for (const auto& [number, own] : steps) {
    RankResult& rank = ranks.emplace_back(known[number]);
    rank.rank = number;
    rank.step_ms = describe_steps(own.step_ms);
    rank.ledger_ms = own.total_ms;
    for (Figure& ms : rank.ledger_ms.ms) {
      if (ms) *ms /= static_cast<double>(own.step_ms.size());
    }
  }
  return ranks;
}

DataWait describe_data_wait(const std::vector<RankResult>& ranks) {
  std::vector<double> waits;
  for (const RankResult& rank : ranks) {
    if (const Figure& ms = rank.ledger_ms[Part::data_wait]) waits.push_back(*ms);
  }
  if (waits.empty()) return {};
  return {.mean = mean(waits), .worst_rank = *std::max_element(waits.begin(), waits.end())};
}

}  // namespace

void summarise_unfinished(Result& result, const std::filesystem::path& steps_csv) {
  const long whole_steps = count_whole_steps(steps_csv, count_in(result.config, "world_size"));
  if (whole_steps == 0) return;
  const auto ranks = gather(steps_csv, whole_steps);
  std::vector<double> step_ms(static_cast<std::size_t>(whole_steps));
  for (const auto& [number, rank] : ranks) {
    for (std::size_t i = 0; i < std::min(step_ms.size(), rank.step_ms.size()); ++i) {
      step_ms[i] += rank.step_ms[i] / static_cast<double>(ranks.size());
    }
  }
  result.ranks = describe_ranks(result, ranks);

  Summary& summary = result.summary.emplace();
  summary.world_size = static_cast<int>(ranks.size());
  summary.batch_size = count_in(result.config, "batch_size");
  summary.steps = whole_steps;
  summary.step_ms = describe_steps(step_ms);
  summary.data_wait_ms = describe_data_wait(result.ranks);
  const auto passes = result.config.contains("accumulate") ? count_in(result.config, "accumulate")
                                                           : std::optional<std::int64_t>(1);
  if (summary.batch_size && passes && mean(step_ms) > 0) {
    const std::int64_t global_batch = *summary.batch_size * *passes * std::ssize(ranks);
    summary.global_batch = global_batch;
    summary.samples_per_s = 1000 * static_cast<double>(global_batch) / mean(step_ms);
    summary.samples_per_s_ci95 = throughput_interval(step_ms, static_cast<double>(global_batch));
    if (summary.samples_per_s_ci95) summary.ci_basis = "blocks";
  }
  add_caveat(result, "unfinished");
  if (step_ms.size() < kShortRun) add_caveat(result, "short_run");
}

}  // namespace ddpbench
