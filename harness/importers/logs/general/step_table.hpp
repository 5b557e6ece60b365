#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/import_options.hpp"
#include "importers/logs/line_fields.hpp"
#include "support/csv.hpp"

namespace ddpbench {

/// A step log in CSV. It gives each row the fields that a line of `name=value` pairs would have.
class StepTable {
 public:
  /// Null unless `line` names columns, one of which counts steps.
  static std::optional<StepTable> from_header(std::string_view line, const FieldNames& named);

  bool holds_row(std::string_view line) const {
    return line.find(splitter_.separator()) != std::string_view::npos;
  }

  /// Returns false for a row of validation or of totals. `cut` says that it has no line end.
  bool read_row(std::string_view line, bool cut, LineFields& fields);

 private:
  struct TableColumn {
    std::string name;
    bool counts = false;
  };

  explicit StepTable(CsvSplitter splitter) : splitter_(std::move(splitter)) {}
  LineField field_of(std::string_view cell, const TableColumn& column) const;

  CsvSplitter splitter_;
  std::vector<TableColumn> columns_;
  std::size_t last_cell_length_ = 0;
};

}  // namespace ddpbench
