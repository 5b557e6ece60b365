#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/document/document.hpp"
#include "report/document/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kWidth = 120;
constexpr std::size_t kGap = 2;
constexpr std::size_t kNarrowestText = 14;

using Lines = std::vector<std::string>;
using Widths = std::vector<std::size_t>;

Lines wrap(std::string_view raw, std::size_t width) {
  const std::string clean = printable(raw);
  std::string_view text = trim(clean);
  Lines lines;
  while (!text.empty()) {
    std::size_t end = prefix_bytes(text, std::max<std::size_t>(1, width));
    if (end < text.size()) {
      if (const auto space = text.substr(0, end + 1).rfind(' '); space != std::string_view::npos) {
        end = space;
      }
    }
    lines.emplace_back(text.substr(0, end));
    text = trim(text.substr(end));
  }
  return lines;
}

/// `text` after `lead`, with later lines indented as far.
std::string hanging(const std::string& lead, std::string_view text) {
  const std::size_t indent = std::min(length_of(lead), kWidth / 2);
  return lead + join(wrap(text, kWidth - indent), "\n" + std::string(indent, ' ')) + "\n";
}

std::string padded(const std::string& text, std::size_t width, bool right) {
  const std::string padding(width - std::min(width, length_of(text)), ' ');
  return right ? padding + text : text + padding;
}

/// Titles wrap at their words. While the table is too wide, so does the widest column of text.
Widths column_widths(const Table& table) {
  Widths widths;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const std::string title = printable(table.columns[i].title);
    std::size_t width = 1;
    for (const auto word : split(title, ' ')) width = std::max(width, length_of(word));
    for (const Row& row : table.rows) {
      if (is_group(table, row)) continue;
      width = std::max(width, length_of(printable(row.cells[i])));
    }
    while (wrap(title, width).size() > 2 && width < kWidth) ++width;
    widths.push_back(std::min(width, kWidth));
  }
  while (std::accumulate(widths.begin(), widths.end(), kGap * (widths.size() - 1)) > kWidth) {
    std::size_t* widest = nullptr;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (table.columns[i].numeric || widths[i] <= kNarrowestText) continue;
      if (widest == nullptr || widths[i] > *widest) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  return widths;
}

std::string render_row(const Table& table, const Widths& widths, const Lines& cells, bool header) {
  std::vector<Lines> wrapped;
  std::size_t height = 1;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    Lines lines = wrap(cells[i], widths[i]);
    // Indented, the rest of a row's name is not taken for the next row.
    if (i == 0 && !header && lines.size() > 1 && widths[i] >= kNarrowestText) {
      const Lines rest = wrap(join({lines.begin() + 1, lines.end()}, " "), widths[i] - kGap);
      lines.resize(1);
      for (const std::string& line : rest) lines.push_back(std::string(kGap, ' ') + line);
    }
    height = std::max(height, wrapped.emplace_back(std::move(lines)).size());
  }
  for (Lines& lines : wrapped) {
    lines.insert(header ? lines.begin() : lines.end(), height - lines.size(), "");
  }
  std::string text;
  for (std::size_t line = 0; line < height; ++line) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      text += padded(wrapped[i][line], widths[i], table.columns[i].numeric);
      text.append(kGap, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string render_text(const Table& given) {
  const Table table = with_group_rows(given);
  const Widths widths = column_widths(table);
  Lines titles;
  Lines rules;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    titles.push_back(table.columns[i].title);
    rules.emplace_back(widths[i], '-');
  }
  std::string text =
      render_row(table, widths, titles, true) + render_row(table, widths, rules, true);
  for (const Row& row : table.rows) {
    text += is_group(table, row) ? hanging("", "[" + row.cells[0] + "]")
                                 : render_row(table, widths, row.cells, false);
  }
  return text;
}

std::string render_text(const Heading& heading) {
  const std::string text = printable(heading.text);
  if (heading.level > 2) return text + ":\n";
  return text + "\n" +
         std::string(std::min(kWidth, length_of(text)), heading.level == 1 ? '=' : '-') + "\n";
}

std::string render_text(const Paragraph& paragraph) { return hanging("", paragraph.text); }

std::string render_text(const Sentences& sentences) {
  std::string text;
  for (const std::string& item : sentences.items) {
    text += hanging(sentences.tone == Tone::warning ? "! " : "- ", item);
  }
  return text;
}

std::string render_text(const Facts& facts) {
  std::size_t width = 0;
  for (const auto& fact : facts.items) width = std::max(width, length_of(printable(fact.first)));
  std::string text;
  for (const auto& [name, value] : facts.items) {
    text += hanging(padded(printable(name), width + kGap, false), value);
  }
  return text;
}

std::string render_text(const Bars& bars) {
  constexpr double kLongestBar = 40;
  constexpr std::size_t kLongestBarLabel = 44;
  std::size_t width = 0;
  for (const Bar& bar : bars.items)
    width = std::max(width, length_of(shortened(bar.label, kLongestBarLabel)));
  std::string text = hanging("", bars.caption);
  std::string group;
  for (const Bar& bar : bars.items) {
    if (bar.group != group) text += hanging("", "[" + (group = bar.group) + "]");
    const std::string filled(static_cast<std::size_t>(std::lround(kLongestBar * bars.share(bar))),
                             '#');
    text += padded(shortened(bar.label, kLongestBarLabel), width + kGap, false) + filled + " " +
            printable(bar.note) + "\n";
  }
  return text;
}

std::string render_text(const Chart& /*chart*/) { return ""; }

}  // namespace

std::string to_plain_text(const Document& document) {
  std::string text = document.title.empty() ? "" : render_text(Heading{document.title, 1});
  bool after_heading = true;
  for (const Block& block : document.blocks) {
    const std::string piece = std::visit([](const auto& held) { return render_text(held); }, block);
    if (piece.empty()) continue;
    const bool heading = std::holds_alternative<Heading>(block);
    if (!text.empty() && (heading || !after_heading)) text += '\n';
    text += piece;
    after_heading = heading;
  }
  return text;
}

}  // namespace ddpbench
