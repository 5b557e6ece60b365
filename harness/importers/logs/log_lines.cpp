#include "importers/logs/log_lines.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "importers/logs/scanner.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostLines = 4000000;
constexpr std::size_t kLongestPrefix = 200;
constexpr int kMostRanks = 1000000;
constexpr auto kAbsent = std::string_view::npos;

/// The length of the terminal escape sequence that starts `text`.
std::size_t escape_length(std::string_view text) {
  if (text.starts_with("\x1b(")) return 3;
  if (!text.starts_with("\x1b[")) return 1;
  const std::size_t last = text.find_first_not_of("0123456789;:?", 2);
  return last == kAbsent ? text.size() : last + (text[last] == '\n' ? 0 : 1);
}

void remove_controls(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size();) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == 0x1b) {
      i += escape_length(std::string_view(text).substr(i));
    } else if (byte == 0xC2 && text[i + 1] == '\xA0') {  // A no-break space, from a web page.
      text[kept++] = ' ';
      i += 2;
    } else {
      text[kept++] = byte < ' ' && byte != '\n' ? ' ' : text[i];
      ++i;
    }
  }
  text.resize(kept);
}

std::optional<int> tagged_rank(std::string_view line) {
  const std::string_view prefix = line.substr(0, kLongestPrefix);
  std::int64_t rank = 0;
  const auto tag = [&](std::string_view from, std::string_view before, std::string_view after) {
    Scanner scan(from);
    return scan.seek(before) && scan.integer(rank) && scan.skip(after) && rank < kMostRanks;
  };
  // Open MPI writes [job,rank]<stdout>:, srun "rank: ", and torchrun [rankN]: or [defaultN]:.
  const std::size_t stream = prefix.find("]<std");
  const std::size_t comma = stream == kAbsent ? kAbsent : prefix.rfind(',', stream);
  if ((comma != kAbsent && tag(prefix.substr(comma), ",", "]")) || tag(prefix, "", ": ") ||
      tag(prefix, "[rank", "]") || tag(prefix, "[default", "]")) {
    return static_cast<int>(rank);
  }
  return std::nullopt;
}

/// The marker that starts the step lines in `line`, if it holds any.
std::string_view step_marker(std::string_view line) {
  for (const std::string_view marker : {"Epoch: [", "Train: "}) {
    if (contains(line, marker)) return marker;
  }
  return {};
}

}  // namespace

std::string_view LogLine::whole_figures() const {
  return cut ? text.substr(0, text.find_last_not_of("0123456789.") + 1) : text;
}

std::vector<LogLine> clean_lines(std::string& text, const std::string& origin) {
  remove_controls(text);
  std::vector<LogLine> lines;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    std::string_view rest = trim(std::string_view(text).substr(start, end - start));
    const std::string_view marker = step_marker(rest);
    while (!rest.empty()) {
      if (lines.size() == kMostLines) {
        throw InputError(fmt::format("{}: longer than the limit of {} lines", origin, kMostLines));
      }
      const std::size_t next = marker.empty() ? kAbsent : rest.find(marker, rest.find(marker) + 1);
      const std::string_view line = rest.substr(0, next);
      rest.remove_prefix(line.size());
      lines.push_back({line, tagged_rank(line), end == text.size() && rest.empty()});
    }
    start = end + 1;
  }
  return lines;
}

}  // namespace ddpbench
