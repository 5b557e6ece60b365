#include "importers/links/nccl_tests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "importers/logs/scanner.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostEntries = 200000;
constexpr std::size_t kMostEndingLines = 20;
constexpr std::size_t kLongestText = 300;

/// The operation of the program that a line names, as in "$ ./build/all_reduce_perf -b 8".
std::optional<std::string> operation_named_in(std::string_view text) {
  const std::size_t at = text.find("_perf");
  if (at == std::string_view::npos) return std::nullopt;
  for (const char* name : {"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce",
                           "alltoallv", "alltoall", "sendrecv", "scatter", "gather", "hypercube"}) {
    if (text.substr(0, at).ends_with(name)) return name;
  }
  return std::nullopt;
}

/// An excerpt may start in the middle of a table.
bool is_whole_row(std::string_view text) {
  if (!contains(text, "float") && !contains(text, " half ")) return false;
  RowWords words = row_words(text);
  const auto start = take_row_start(words);
  return start && find_row_figures(words, start->bytes);
}

}  // namespace

NcclTable& NcclTestsReader::start() {
  give_up_row();
  if (is_open()) tables_.back().ended = true;
  if (tables_.size() >= kMostRuns)
    throw InputError(fmt::format("holds more than the limit of {} runs", kMostRuns));
  return tables_.emplace_back(NcclTable{.operation = std::exchange(next_operation_, std::nullopt),
                                        .notes = std::exchange(next_notes_, {})});
}

void NcclTestsReader::read(const LogLine& line, bool shows_ending) {
  const std::string_view text = line.whole_figures();
  if (const auto program = word_after(text, "Collective test starting:"); !program.empty()) {
    start().operation =
        operation_named_in(program).value_or(std::string(program.substr(0, program.find("_perf"))));
  } else if (contains(text, "nThread ") && contains(text, " nGpus ")) {
    if (!is_open() || tables_.back().has_header || !tables_.back().rows.empty()) start();
    tables_.back().has_header = true;
    tables_.back().validates = word_after(text, "validation:") != "0";
  } else if (!is_open()) {
    read_between_tables(text);
    if (is_open()) read_row(text);
  } else if (contains(text, "Avg bus bandwidth")) {
    give_up_row();
    tables_.back().ended = true;
  } else if (!read_device(text)) {
    NcclTable& table = tables_.back();
    if (shows_ending && table.ending.size() < kMostEndingLines)
      table.ending.emplace_back(text.substr(0, kLongestText));
    if (contains(text, "Out of bounds values")) {
      if (contains(text, "FAILED")) table.sums_correct = false;
      if (table.validates && !table.sums_correct) table.sums_correct = true;
    }
    // The table before may have broken off.
    if (const auto operation = operation_named_in(text);
        operation && !table.rows.empty() && contains(text, " -"))
      next_operation_ = operation;
    table.notes.read(text);
    read_row(text);
  }
  if (entries_ > kMostEntries)
    throw InputError(
        fmt::format("holds more than the limit of {} rows of nccl-tests", kMostEntries));
}

void NcclTestsReader::read_between_tables(std::string_view text) {
  next_notes_.read(text);
  if (const auto operation = operation_named_in(text); operation && !contains(text, "concluded"))
    next_operation_ = operation;
  if (contains(text, "# Using devices") ||
      (contains(text, " algbw ") && contains(text, " busbw ")) || is_whole_row(text))
    start();
}

bool NcclTestsReader::read_device(std::string_view text) {
  Scanner scan(text);
  std::int64_t rank = 0;
  NcclDevice device;
  if (!(scan.seek("Rank ") && scan.integer(rank))) return false;
  if (scan.skip("Group")) scan.integer(device.group);
  if (!(scan.seek("Pid ") && scan.seek(" on "))) return false;
  device.host = scan.word();
  device.gpu = trim(text.substr(text.rfind(']') + 1).substr(0, kLongestText));
  tables_.back().devices[rank] = std::move(device);
  ++entries_;
  return true;
}

void NcclTestsReader::give_up_row() {
  if (std::exchange(pending_, std::nullopt)) ++tables_.back().unread_rows;
}

/// NCCL's debug messages can come between a row's size and its figures.
void NcclTestsReader::read_row(std::string_view text) {
  RowWords words = row_words(text);
  if (const auto row_start = take_row_start(words)) {
    give_up_row();
    // A size below one element for each rank moves nothing.
    if (row_start->bytes > 0) pending_ = row_start;
  }
  const auto figures = pending_ ? find_row_figures(words, pending_->bytes) : std::nullopt;
  if (!figures) return;
  const RowStart row_start = std::exchange(pending_, std::nullopt).value_or(RowStart{});
  // One program runs through the sizes again for each type, reduction and cycle.
  if (!tables_.back().rows.empty() && figures->row.bytes < tables_.back().rows.back().bytes) {
    const NcclTable& open = tables_.back();
    NcclTable next{.operation = open.operation,
                   .devices = open.devices,
                   .notes = open.notes,
                   .has_header = open.has_header,
                   .validates = open.validates};
    entries_ += next.devices.size();
    start() = std::move(next);
  }
  NcclTable& table = tables_.back();
  table.rows.push_back(figures->row);
  table.last_start = row_start;
  if (figures->wrong) table.sums_correct = false;
  ++entries_;
}

std::vector<Result> NcclTestsReader::results() const {
  std::vector<Result> results;
  for (NcclTable table : tables_) {
    if (pending_ && !table.ended) ++table.unread_rows;
    if (table.rows.empty() && table.unread_rows > 0 && table.ending.empty()) {
      throw InputError(
          fmt::format("has a table of nccl-tests, but none of its {} rows has a time and two "
                      "bandwidths that fit its size",
                      table.unread_rows));
    }
    results.push_back(result_of_table(table));
  }
  return results;
}

}  // namespace ddpbench
