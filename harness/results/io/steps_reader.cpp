#include "results/io/steps_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "support/csv.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

// A column's meaning: an index into the ledger, or one of these.
constexpr std::size_t kStep = kPartCount;
constexpr std::size_t kRank = kPartCount + 1;
constexpr std::size_t kStepMs = kPartCount + 2;
constexpr std::size_t kIgnored = kPartCount + 3;

struct Column {
  std::string name;
  std::size_t meaning = kIgnored;
};

std::size_t meaning_of(std::string_view name) {
  if (name == "step") return kStep;
  if (name == "rank") return kRank;
  if (name == "step_ms") return kStepMs;
  const auto* part = std::find(kPartNames.begin(), kPartNames.end(), name);
  return part == kPartNames.end() ? kIgnored : static_cast<std::size_t>(part - kPartNames.begin());
}

std::vector<Column> read_step_columns(const CsvReader& csv) {
  std::vector<Column> columns;
  std::array<bool, kIgnored + 1> seen{};
  for (const std::string_view cell : csv.cells()) {
    const std::string name = lower(cell);
    const std::size_t meaning = meaning_of(name);
    if (seen.at(meaning) && meaning != kIgnored) csv.fail("two columns are named " + name);
    seen.at(meaning) = true;
    columns.push_back({name, meaning});
  }
  if (!seen[kStep] || !seen[kRank] || !seen[kStepMs]) {
    csv.fail("the header must name the columns step, rank and step_ms");
  }
  return columns;
}

[[noreturn]] void refuse_cell(const CsvReader& csv, const Column& column, std::string_view cell) {
  const bool whole = column.meaning == kStep || column.meaning == kRank;
  csv.fail(fmt::format("{} is {}, not a {}", column.name, in_quotes(cell),
                       whole ? "whole number from 0" : "time in milliseconds"));
}

void read_cell(const CsvReader& csv, const Column& column, std::string_view cell, StepRow& row) {
  if (column.meaning == kIgnored) return;
  if (column.meaning == kStep || column.meaning == kRank) {
    const auto value = parse_integer(cell);
    if (!value || *value < 0 || *value >= std::numeric_limits<int>::max()) {
      refuse_cell(csv, column, cell);
    }
    if (column.meaning == kStep) row.step = *value;
    if (column.meaning == kRank) row.rank = static_cast<int>(*value);
    return;
  }
  if (cell.empty() && column.meaning != kStepMs) return;
  const Figure ms = csv.number(cell);
  if (!ms || (column.meaning == kStepMs && *ms < 0)) refuse_cell(csv, column, cell);
  if (column.meaning == kStepMs) {
    row.step_ms = *ms;
  } else {
    row.ledger.ms[column.meaning] = ms;
  }
}

StepRow read_step_row(const CsvReader& csv, const std::vector<Column>& columns) {
  const auto& cells = csv.cells();
  if (cells.size() != columns.size()) {
    csv.fail(fmt::format("{} than {} cells", cells.size() < columns.size() ? "fewer" : "more",
                         columns.size()));
  }
  StepRow row;
  for (std::size_t i = 0; i < cells.size(); ++i) read_cell(csv, columns[i], cells[i], row);
  return row;
}

}  // namespace

void read_steps(const fs::path& steps_csv, const std::function<void(const StepRow&)>& take) {
  CsvReader csv(steps_csv);
  if (!csv.next() || csv.line().end == LineEnd::end_of_file) return;
  const std::vector<Column> columns = read_step_columns(csv);
  // A killed run may stop inside its last row. A spreadsheet may only leave out the last line end.
  const bool saved_again = csv.line().end != LineEnd::lf || csv.separator() != ',';
  while (csv.next()) {
    const bool whole = csv.line().end != LineEnd::end_of_file ||
                       (saved_again && csv.cells().size() == columns.size());
    if (whole) take(read_step_row(csv, columns));
  }
}

}  // namespace ddpbench
