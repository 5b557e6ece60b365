#include "importers/links/nccl_table.hpp"

#include <fmt/core.h>

#include <cmath>

#include "importers/logs/failure.hpp"
#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostNotes = 200;
constexpr std::size_t kLongestValue = 200;
/// Below this, two decimals are too few to divide one bandwidth by the other.
constexpr double kLeastTellingGbPerS = 0.5;

/// The ranks that exchange data with rank 0.
void count_ranks(const NcclTable& table, Result& result) {
  if (table.devices.empty()) return;
  CollectiveSweep& sweep = result.collectives.value();
  std::set<std::int64_t> groups;
  std::set<std::string> hosts;
  int ranks = 0;
  for (const auto& [rank, device] : table.devices) {
    groups.insert(device.group);
    if (device.group != table.devices.begin()->second.group) continue;
    hosts.insert(device.host);
    ++ranks;
  }
  sweep.ranks = ranks;
  sweep.hosts = static_cast<int>(hosts.size());
  // An excerpt may lack some of the lines that list the ranks.
  if (table.devices.rbegin()->first + 1 != std::ssize(table.devices))
    sweep.ranks = sweep.hosts = std::nullopt;
  if (groups.size() == 1) return;
  sweep.groups = static_cast<int>(groups.size());
  result.warnings.push_back(
      fmt::format("The ranks were split into {} groups that ran at the same time "
                  "(NCCL_TESTS_SPLIT). The bandwidths are those of one group.",
                  groups.size()));
}

/// Only an all-reduce has busbw = algbw * 2(n-1)/n, which exceeds algbw from 3 ranks on.
void infer_all_reduce(const CollectiveRow& row, CollectiveSweep& sweep, ImportedLog& log) {
  const double factor = row.bus_gb_per_s / row.algorithm_gb_per_s;
  if (factor < 1.25) return;
  if (!sweep.operation) {
    sweep.operation = "all_reduce";
    log.inferred.emplace_back("operation");
  }
  const double rounding = 0.016 / row.algorithm_gb_per_s;
  if (factor + rounding >= 2) return;
  const double fewest = std::ceil(2 / (2 - factor + rounding));
  const double most = std::floor(2 / (2 - factor - rounding));
  if (fewest != most || most > 1e6 || sweep.ranks == static_cast<int>(most)) return;
  if (sweep.ranks) sweep.hosts.reset();  // The list of ranks was cut short.
  sweep.ranks = static_cast<int>(most);
  log.inferred.emplace_back("ranks");
}

void infer_from_figures(const NcclTable& table, CollectiveSweep& sweep, ImportedLog& log) {
  if (table.rows.empty()) return;
  const CollectiveRow& row = table.rows.back();
  const bool telling = row.algorithm_gb_per_s >= kLeastTellingGbPerS;
  if (telling) infer_all_reduce(row, sweep, log);
  if (sweep.operation || !telling) return;
  const RowStart& start = table.last_start;
  const bool sends_less =
      row.bus_gb_per_s < 0.97 * static_cast<double>(row.bytes) / row.time_us / 1000;
  if (start.reduces && !start.has_root && sends_less) sweep.operation = "reduce_scatter";
  if (start.has_root && !sends_less) sweep.operation = start.reduces ? "reduce" : "broadcast";
  if (sweep.operation) log.inferred.emplace_back("operation");
}

void describe_machine(const NcclTable& table, Result& result) {
  std::map<std::string, std::vector<GpuInfo>> hosts;
  for (const auto& [rank, device] : table.devices) hosts[device.host].push_back({device.gpu});
  if (hosts.empty() && !table.notes.settings.empty()) hosts[""];
  for (const auto& [name, gpus] : hosts) {
    result.machine.hosts.push_back(
        {.name = name, .gpus = gpus, .nccl_settings = table.notes.settings});
  }
  if (table.notes.version) result.software["nccl"] = table.notes.version;
}

}  // namespace

void NcclNotes::read(std::string_view text) {
  if (Scanner scan(text); scan.seek("nccl-library=")) {
    if (std::int64_t code = 0; scan.integer(code) && code >= 20900) {
      version = fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
    }
  }
  if (!contains(text, "NCCL ")) return;
  if (const auto word = word_after(text, "NCCL version "); !word.empty()) version = word;
  if (Scanner scan(text); scan.seek("NCCL INFO Using network ")) {
    const std::string_view name = text.substr(text.find("Using network ") + 14, 40);
    network = trim(name);
  }
  if (const auto path = word_after(text, " via ");
      contains(text, "Channel ") && paths.size() < kMostNotes) {
    // "NET/IB/3/GDRDMA" names the card too.
    std::vector<std::string> parts;
    for (const std::string_view part : split(path, '/')) {
      if (!part.empty() && !parse_integer(part)) parts.emplace_back(part);
    }
    if (!parts.empty()) paths.insert(path == "direct" ? "SHM" : join(parts, "/"));
  }
  constexpr std::string_view kSetTo = " set by environment to ";
  const std::size_t at = text.find(kSetTo);
  const std::string_view name = word_after(text.substr(0, at), "NCCL INFO ");
  if (at == std::string_view::npos || name.empty() || settings.size() >= kMostNotes) return;
  std::string_view value = text.substr(at + kSetTo.size(), kLongestValue);
  if (value.ends_with('.')) value.remove_suffix(1);
  settings[std::string(name)] = value;
}

Result result_of_table(const NcclTable& table) {
  Result result{.source = Source::imported};
  std::vector<LogLine> ending;
  for (const std::string& line : table.ending) ending.push_back({line});
  record_ending(find_failure(ending), result);
  if (table.sums_correct == false && !result.error)
    record_ending(Failure{.error = "some of the sums were wrong"}, result);
  ImportedLog& log = result.imported.emplace(ImportedLog{.format = "nccl_tests"});
  if (table.unread_rows > 0) log.unread_lines = table.unread_rows;
  CollectiveSweep& sweep = result.collectives.emplace();
  sweep.operation = table.operation;
  sweep.rows = table.rows;
  sweep.transport = "nccl";
  sweep.sums_correct = table.sums_correct;
  sweep.network = table.notes.network;
  sweep.paths.assign(table.notes.paths.begin(), table.notes.paths.end());
  count_ranks(table, result);
  infer_from_figures(table, sweep, log);
  describe_machine(table, result);
  return result;
}

}  // namespace ddpbench
