#include "importers/logs/general/step_table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "importers/logs/general/field_roles.hpp"
#include "importers/logs/scanner.hpp"

namespace ddpbench {
namespace {

/// "1,234.5", "1.234,5" and "1 234,5" without the marks between their thousands. A counter has no
/// decimals, so a mark before its last three digits is such a mark too.
std::string without_thousands(std::string_view cell, bool counts) {
  std::string digits(cell);
  if (cell.find_first_not_of("0123456789., \xC2\xA0\xE2\x80\xAF") != std::string_view::npos)
    return digits;
  std::erase_if(digits, [](char c) { return c == ' ' || (c & 0x80) != 0; });
  const std::size_t first = digits.find_first_of(".,");
  const std::size_t last = digits.find_last_of(".,");
  if (first != last ||
      (counts && first != std::string::npos && first + 4 == digits.size() && first <= 3)) {
    const char mark = digits[first];
    std::erase(digits, mark);
  }
  return digits;
}

}  // namespace

std::optional<StepTable> StepTable::from_header(std::string_view line, const FieldNames& named) {
  if (line.find_first_of("={") != std::string_view::npos) return std::nullopt;
  StepTable table(CsvSplitter::for_header(line));
  LineFields numbers;
  for (const std::string_view cell : table.splitter_.split(line)) {
    read_fields(cell, numbers);
    if (!numbers.empty() && !contains(cell, "-")) return std::nullopt;
    const std::string name = field_name(cell);
    table.columns_.push_back({name, names_a_counter(name, named)});
  }
  if (table.columns_.size() < 2 || std::ranges::none_of(table.columns_, &TableColumn::counts))
    return std::nullopt;
  return table;
}

LineField StepTable::field_of(std::string_view cell, const TableColumn& column) const {
  const std::string digits = without_thousands(cell, column.counts);
  if (const Figure number = splitter_.number(digits)) {
    const std::size_t decimals =
        digits.size() - std::min(digits.find_first_of(".,"), digits.size() - 1) - 1;
    return {.value = *number, .rounding = 0.5 * std::pow(0.1, decimals)};
  }
  LineFields found;
  read_fields(cell, found);
  const auto timed = std::ranges::find_if(
      found, [](const LineField& each) { return each.is_clock || each.unit_s; });
  return timed != found.end() ? *timed
                              : LineField{.value = std::numeric_limits<double>::quiet_NaN()};
}

bool StepTable::read_row(std::string_view line, bool cut, LineFields& fields) {
  fields.clear();
  const auto& cells = splitter_.split(line);
  std::size_t count = std::min(cells.size(), columns_.size());
  // A spreadsheet may leave out the last line end, but so does a job that was killed.
  const bool shorter = cells.back().size() < std::exchange(last_cell_length_, cells.back().size());
  if (cut && (shorter || count < columns_.size())) --count;
  for (std::size_t i = 0; i < count; ++i) {
    const TableColumn& column = columns_[i];
    if (cells[i].empty()) continue;
    LineField& field = fields.emplace_back(field_of(cells[i], column));
    if (std::isnan(field.value)) {
      const bool names_phase = is_one_of(column.name, {"mode", "phase", "split", "stage"});
      if (names_phase && is_validation_label(cells[i])) return false;
      if (is_one_of(field_name(cells[i]), {"total", "totals", "sum", "average", "mean"}))
        return false;
    }
    field.name = column.name;
    field.position = 0;
    field.dated = field.is_clock;
  }
  return true;
}

}  // namespace ddpbench
