#include "results/io/steps_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kLongestLine = 65536;
constexpr std::size_t kLargestUtf16File = 256 * kMiB;

// A column's meaning: an index into the ledger, or one of these.
constexpr std::size_t kStep = kPartCount;
constexpr std::size_t kRank = kPartCount + 1;
constexpr std::size_t kStepMs = kPartCount + 2;
constexpr std::size_t kIgnored = kPartCount + 3;

struct Column {
  std::string name;
  std::size_t meaning = kIgnored;
};

/// Cells hold only names and numbers, so quotes never hide a comma.
std::string_view bare(std::string_view cell) {
  if (!cell.empty() && cell.front() > '"' && cell.back() > '"') return cell;
  cell = trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return quoted ? cell.substr(1, cell.size() - 2) : cell;
}

std::size_t meaning_of(std::string_view name) {
  if (name == "step") return kStep;
  if (name == "rank") return kRank;
  if (name == "step_ms") return kStepMs;
  const auto* part = std::find(kPartNames.begin(), kPartNames.end(), name);
  return part == kPartNames.end() ? kIgnored : static_cast<std::size_t>(part - kPartNames.begin());
}

class StepParser {
 public:
  StepParser(const fs::path& file, const std::function<void(const StepRow&)>& take)
      : file_(file), take_(take) {}

  /// Parses the whole lines of `text` and returns their length.
  std::size_t feed(std::string_view text) {
    std::size_t used = 0;
    for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', used)) {
      parse_line(text.substr(used, end - used));
      used = end + 1;
      ++line_;
    }
    if (text.size() - used > kLongestLine) fail(fmt::format("longer than {} bytes", kLongestLine));
    return used;
  }

 private:
  [[noreturn]] void fail(std::string_view why) const {
    throw InputError(fmt::format("{}: line {}: {}", file_.string(), line_, why));
  }

  [[noreturn]] void refuse(const Column& column, std::string_view cell) const {
    const bool whole = column.meaning == kStep || column.meaning == kRank;
    fail(fmt::format("{} is {}, not a {}", column.name, in_quotes(cell),
                     whole ? "whole number from 0" : "time in milliseconds"));
  }

  void parse_line(std::string_view line) {
    if (line.find_first_not_of(", \t\r") == std::string_view::npos) return;
    if (columns_.empty()) {
      parse_header(line);
    } else {
      parse_row(line);
    }
  }

  void parse_header(std::string_view line) {
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    std::array<bool, kIgnored + 1> seen{};
    for (const std::string_view cell : split(line, ',')) {
      const std::string name = lower(bare(cell));
      const std::size_t meaning = meaning_of(name);
      if (seen.at(meaning) && meaning != kIgnored) fail("two columns are named " + name);
      seen.at(meaning) = true;
      columns_.push_back({name, meaning});
    }
    if (!seen[kStep] || !seen[kRank] || !seen[kStepMs]) {
      fail("the header must name step, rank and step_ms, with commas between them");
    }
  }

  void parse_row(std::string_view line) const {
    StepRow row;
    std::size_t start = 0;
    for (const Column& column : columns_) {
      if (start > line.size()) fail(fmt::format("fewer than {} cells", columns_.size()));
      const std::size_t end = std::min(line.find(',', start), line.size());
      parse_cell(column, bare(line.substr(start, end - start)), row);
      start = end + 1;
    }
    if (start <= line.size()) fail(fmt::format("more than {} cells", columns_.size()));
    take_(row);
  }

  void parse_cell(const Column& column, std::string_view cell, StepRow& row) const {
    if (column.meaning == kIgnored) return;
    if (column.meaning == kStep || column.meaning == kRank) {
      const auto value = parse_integer(cell);
      if (!value || *value < 0 || *value >= std::numeric_limits<int>::max()) refuse(column, cell);
      if (column.meaning == kStep) row.step = *value;
      if (column.meaning == kRank) row.rank = static_cast<int>(*value);
      return;
    }
    if (cell.empty() && column.meaning != kStepMs) return;
    const Figure ms = parse_number(cell);
    if (!ms || (column.meaning == kStepMs && *ms < 0)) refuse(column, cell);
    if (column.meaning == kStepMs) {
      row.step_ms = *ms;
    } else {
      row.ledger.ms[column.meaning] = ms;
    }
  }

  const fs::path& file_;
  const std::function<void(const StepRow&)>& take_;
  std::vector<Column> columns_;
  long line_ = 1;
};

}  // namespace

void read_steps(const fs::path& steps_csv, const std::function<void(const StepRow&)>& take) {
  const auto unreadable = [&] {
    return InputError(fmt::format("{}: {}", steps_csv.string(), std::strerror(errno)));
  };
  std::ifstream file(steps_csv, std::ios::binary);
  if (!file) throw unreadable();
  StepParser parser(steps_csv, take);
  if (const int first = file.peek(); first == 0xFF || first == 0xFE) {
    parser.feed(read_text_file(steps_csv, kLargestUtf16File));
    return;
  }
  std::string buffer(4 * kLongestLine, '\0');
  std::size_t held = 0;
  while (file) {
    file.read(buffer.data() + held, static_cast<std::streamsize>(buffer.size() - held));
    held += static_cast<std::size_t>(file.gcount());
    const std::size_t used = parser.feed({buffer.data(), held});
    held -= used;
    std::memmove(buffer.data(), buffer.data() + used, held);
  }
  if (file.bad()) throw unreadable();
}

}  // namespace ddpbench
