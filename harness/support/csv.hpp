#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/line_reader.hpp"

namespace ddpbench {

/// Splits lines into cells. Spaces and quotes around a cell are dropped, and "" within quotes is
/// one quote. A cell cannot span lines.
class CsvSplitter {
 public:
  explicit CsvSplitter(char separator) : separator_(separator) {}

  /// Splits at whichever of comma, semicolon and tab gives `header` the most cells.
  static CsvSplitter for_header(std::string_view header);

  char separator() const { return separator_; }

  /// Valid until the next call, and no longer than `line`.
  const std::vector<std::string_view>& split(std::string_view line);

  /// The cell as a number, with a decimal point or a decimal comma. "1,234" could also be a
  /// thousand and more, so it is a number only between semicolons.
  std::optional<double> number(std::string_view cell) const;

 private:
  char separator_;
  std::vector<std::string> unquoted_;
  std::vector<std::string_view> cells_;
};

/// The rows of a CSV file, however a spreadsheet saved it, in constant memory. Rows without any
/// text are skipped. Throws InputError as LineReader does, and for a line beyond kLongestLine.
///
///     CsvReader csv(path);
///     while (csv.next()) use(csv.cells());
class CsvReader {
 public:
  static constexpr std::size_t kLongestLine = 65536;

  /// Without `separator`, the first row decides.
  explicit CsvReader(const std::filesystem::path& path, std::optional<char> separator = {});

  /// Moves to the next row. False at the end.
  bool next();

  /// These describe the current row, and are valid until next() is called again.
  const std::vector<std::string_view>& cells() const { return *cells_; }
  const TextLine& line() const { return line_; }
  char separator() const { return splitter_.separator(); }
  std::optional<double> number(std::string_view cell) const { return splitter_.number(cell); }

  /// Throws InputError with the file and the current line.
  [[noreturn]] void fail(std::string_view why) const;

 private:
  LineReader lines_;
  CsvSplitter splitter_;
  bool separator_known_;
  TextLine line_{};
  const std::vector<std::string_view>* cells_ = nullptr;
};

/// A user's text as a cell that a spreadsheet shows and never runs: one printable line, with an
/// apostrophe before what would start a formula.
std::string csv_text(std::string_view raw);

/// One line of a CSV file, with its LF. Cells are quoted where they need it.
std::string csv_row(const std::vector<std::string>& cells);

}  // namespace ddpbench
