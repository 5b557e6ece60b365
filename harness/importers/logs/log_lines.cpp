#include "importers/logs/log_lines.hpp"

#include <algorithm>

#include "importers/logs/scanner.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLongestPrefix = 200;
constexpr int kMostRanks = 1000000;
constexpr auto kAbsent = std::string_view::npos;

constexpr std::size_t kLongestKeptLine = 16384;
constexpr std::size_t kMostKeptBytes = 8 * kMiB;

/// The length of the terminal escape sequence that starts `text`.
std::size_t escape_length(std::string_view text) {
  if (text.starts_with("\x1b(")) return 3;
  if (!text.starts_with("\x1b[")) return 1;
  const std::size_t last = text.find_first_not_of("0123456789;:?", 2);
  return last == kAbsent ? text.size() : last + 1;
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
      text[kept++] = byte < ' ' ? ' ' : text[i];
      ++i;
    }
  }
  text.resize(kept);
}

}  // namespace

std::string_view LogLine::whole_figures() const {
  return cut ? text.substr(0, text.find_last_not_of("0123456789.") + 1) : text;
}

LogLines lines_between(LogLines lines, std::size_t first, std::size_t end) {
  const auto from = std::ranges::lower_bound(lines, first, {}, &LogLine::index);
  return {from, std::ranges::lower_bound(from, lines.end(), end, {}, &LogLine::index)};
}

std::string_view without_controls(std::string_view raw, std::string& buffer) {
  const auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte != 0xC2; };
  if (std::all_of(raw.begin(), raw.end(), is_plain)) return raw;
  buffer = raw;
  remove_controls(buffer);
  return buffer;
}

std::string_view take_one_ranks_line(std::string_view& rest) {
  std::size_t end = kAbsent;
  for (const std::string_view marker : {"Epoch: [", "Train: "}) {
    const std::size_t first = rest.find(marker);
    if (first == kAbsent) continue;
    end = rest.find(marker, first + 1);
    break;
  }
  const std::string_view line = rest.substr(0, end);
  rest.remove_prefix(line.size());
  return line;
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

void KeptLines::add(Kind& kind, const LogLine& line) {
  const auto bytes_of = [](const Kept& each) { return sizeof(Kept) + each.text.size(); };
  Kept& added =
      kind.kept.emplace_back(Kept{std::string(line.text.substr(0, kLongestKeptLine)), line});
  added.line.cut = line.cut || line.text.size() > kLongestKeptLine;
  kind.bytes += bytes_of(added);
  if (kind.bytes <= kMostKeptBytes) return;
  const auto quarter = std::ssize(kind.kept) / 4;
  kind.kept.erase(kind.kept.begin() + quarter, kind.kept.end() - quarter);
  kind.bytes = 0;
  for (const Kept& each : kind.kept) kind.bytes += bytes_of(each);
}

std::vector<LogLine> KeptLines::lines() const {
  std::vector<LogLine> lines;
  for (const Kind* kind : {&settings_, &errors_}) {
    for (const Kept& each : kind->kept) lines.emplace_back(each.line).text = each.text;
  }
  std::ranges::inplace_merge(lines, lines.begin() + std::ssize(settings_.kept), {},
                             &LogLine::index);
  return lines;
}

}  // namespace ddpbench
