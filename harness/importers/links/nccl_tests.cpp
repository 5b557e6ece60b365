#include "importers/links/nccl_tests.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "importers/logs/failure.hpp"
#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLongestRow = 500;
constexpr std::array<std::string_view, 14> kTypes = {
    "float",  "half",  "double", "bfloat16", "int8",   "uint8", "int32",
    "uint32", "int64", "uint64", "f8e4m3",   "f8e5m2", "int",   "char"};

using Words = std::vector<std::string_view>;

struct Device {
  std::string host;
  std::string gpu;
};

struct Table {
  std::size_t first = 0;  ///< Its lines in the log.
  std::optional<std::size_t> end;
  bool has_header = false;
  std::optional<std::string> operation;
  std::map<std::int64_t, Device> devices;
  std::vector<CollectiveRow> rows;
};

Words words_of(std::string_view text) {
  Words words = split(text.substr(0, kLongestRow), ' ');
  std::erase(words, std::string_view());
  return words;
}

/// Finds "size count type", which starts a row, and drops the words up to its end.
std::optional<std::int64_t> take_size(Words& words) {
  for (std::size_t i = 2; i < words.size(); ++i) {
    if (std::find(kTypes.begin(), kTypes.end(), words[i]) == kTypes.end()) continue;
    // A long size may touch the launcher's tag.
    const std::string_view size = words[i - 2];
    const auto bytes = parse_integer(size.substr(size.find_last_not_of("0123456789") + 1));
    if (!bytes || !parse_integer(words[i - 1])) continue;
    words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(i) + 1);
    return bytes;
  }
  return std::nullopt;
}

/// The columns before the time vary by version and operation, so the time is the first figure that
/// agrees with the bandwidth after it.
std::optional<CollectiveRow> find_figures(const Words& words, std::int64_t bytes) {
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    const Figure time_us = parse_number(words[i]);
    const Figure algorithm = parse_number(words[i + 1]);
    const Figure bus = parse_number(words[i + 2]);
    if (!time_us || !algorithm || !bus || *time_us <= 0 || *bus < 0) continue;
    if (!contains(words[i + 1], ".")) continue;
    const double expected = static_cast<double>(bytes) / *time_us / 1000;
    if (std::abs(*algorithm - expected) <= 0.006 + 0.05 * expected) {
      return CollectiveRow{bytes, *time_us, *algorithm, *bus};
    }
  }
  return std::nullopt;
}

class TableReader {
 public:
  void read(std::string_view text, std::size_t index) {
    if (const auto program = word_after(text, "Collective test starting:"); !program.empty()) {
      start(index).operation = program.substr(0, program.find("_perf"));
    } else if (contains(text, "nThread ") && contains(text, " nGpus ")) {
      if (!is_open() || tables.back().has_header || !tables.back().rows.empty()) start(index);
      tables.back().has_header = true;
    } else if (!is_open()) {
      if (contains(text, " algbw ") && contains(text, " busbw ")) start(index);
    } else if (contains(text, "Avg bus bandwidth")) {
      tables.back().end = index;
    } else if (!read_device(text)) {
      read_row(text, index);
    }
  }

  std::vector<Table> tables;

 private:
  bool is_open() const { return !tables.empty() && !tables.back().end; }

  Table& start(std::size_t index) {
    if (is_open()) tables.back().end = index;
    pending_bytes_.reset();
    return tables.emplace_back(Table{.first = index});
  }

  bool read_device(std::string_view text) {
    Scanner scan(text);
    std::int64_t rank = 0;
    if (!(scan.seek("Rank ") && scan.integer(rank) && scan.seek("Pid ") && scan.seek(" on "))) {
      return false;
    }
    const std::string_view gpu = trim(text.substr(text.rfind(']') + 1).substr(0, kLongestRow));
    tables.back().devices[rank] = {std::string(scan.word()), std::string(gpu)};
    return true;
  }

  /// NCCL's debug messages can come between a row's size and its figures.
  void read_row(std::string_view text, std::size_t index) {
    Words words = words_of(text);
    if (const auto bytes = take_size(words)) pending_bytes_ = bytes;
    if (!pending_bytes_ || *pending_bytes_ == 0) return;
    const auto row = find_figures(words, *pending_bytes_);
    if (!row) return;
    pending_bytes_.reset();
    // One program runs through the sizes again for each type, reduction and cycle.
    if (const Table& open = tables.back();
        !open.rows.empty() && row->bytes < open.rows.back().bytes) {
      const auto operation = open.operation;
      const auto devices = open.devices;
      start(index).operation = operation;
      tables.back().devices = devices;
    }
    tables.back().rows.push_back(*row);
  }

  std::optional<std::int64_t> pending_bytes_;
};

/// Only an all-reduce has busbw = algbw * 2(n-1)/n, which exceeds algbw from 3 ranks on.
bool looks_like_all_reduce(const Table& table) {
  const auto ranks = static_cast<double>(table.devices.size());
  if (ranks < 3 || table.rows.empty() || table.rows.back().algorithm_gb_per_s < 0.5) return false;
  const CollectiveRow& row = table.rows.back();
  return std::abs(row.bus_gb_per_s / row.algorithm_gb_per_s - 2 * (ranks - 1) / ranks) < 0.05;
}

Result result_of(const Table& table, const std::optional<Failure>& failure) {
  Result result{.source = Source::imported};
  record_ending(failure, result);
  ImportedLog& log = result.imported.emplace(ImportedLog{.format = "nccl_tests"});
  CollectiveSweep& sweep = result.collectives.emplace();
  sweep.operation = table.operation;
  sweep.rows = table.rows;
  if (!sweep.operation && looks_like_all_reduce(table)) {
    sweep.operation = "all_reduce";
    log.inferred.emplace_back("operation");
  }
  std::map<std::string, std::vector<GpuInfo>> hosts;
  for (const auto& [rank, device] : table.devices) hosts[device.host].push_back({device.gpu});
  for (const auto& [name, gpus] : hosts)
    result.machine.hosts.push_back({.name = name, .gpus = gpus});
  if (!hosts.empty()) {
    sweep.ranks = static_cast<int>(table.devices.size());
    sweep.hosts = static_cast<int>(hosts.size());
  }
  return result;
}

}  // namespace

std::vector<Result> nccl_tests_results(LogLines lines) {
  TableReader reader;
  for (std::size_t i = 0; i < lines.size() && reader.tables.size() <= kMostRuns; ++i) {
    reader.read(lines[i].whole_figures(), i);
  }
  std::vector<Result> results;
  for (const Table& table : reader.tables) {
    const auto failure =
        find_failure(lines.subspan(table.first, table.end.value_or(lines.size()) - table.first));
    results.push_back(result_of(table, failure));
  }
  return results;
}

}  // namespace ddpbench
