#pragma once

#include <optional>
#include <string>
#include <vector>

#include "importers/links/nccl_table.hpp"
#include "importers/logs/log_lines.hpp"

namespace ddpbench {

/// Finds the tables of NVIDIA/nccl-tests in a log. The figures are the out-of-place ones.
class NcclTestsReader {
 public:
  /// `shows_ending` is tells_of_ending(line.text). Throws InputError, without the file's name, for
  /// too many tables or rows.
  void read(const LogLine& line, bool shows_ending);

  /// One result for each table, without its label and file name.
  std::vector<Result> results() const;

 private:
  bool is_open() const { return !tables_.empty() && !tables_.back().ended; }
  NcclTable& start();
  void read_between_tables(std::string_view text);
  bool read_device(std::string_view text);
  void read_row(std::string_view text);
  void give_up_row();

  std::vector<NcclTable> tables_;
  std::size_t entries_ = 0;  ///< The rows and devices of all tables.
  /// What came before the next table: the command that started it, and NCCL's messages.
  std::optional<std::string> next_operation_;
  NcclNotes next_notes_;
  std::optional<RowStart> pending_;
};

}  // namespace ddpbench
