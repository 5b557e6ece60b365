#include <cctype>

#include "report/document/document.hpp"
#include "report/document/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Text that Markdown shows as it is, at the start of a line or in a cell.
std::string escaped(std::string_view raw) {
  const std::string text(trim(printable(raw)));
  const std::size_t after_digits = text.find_first_not_of("0123456789");
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    const bool inside_word = i > 0 && is_alphanumeric(text[i - 1]) && is_alphanumeric(next);
    const bool list_marker =
        i == after_digits && next == ' ' && (i == 0 ? c == '-' || c == '+' : c == '.' || c == ')');
    if (c == '<' || c == '>' || c == '&') {
      safe += c == '&' ? "&amp;" : (c == '<' ? "&lt;" : "&gt;");
      continue;
    }
    if (std::string_view("\\`*[]|#~$").find(c) != std::string_view::npos || list_marker ||
        (c == '_' && !inside_word) || (c == ':' && next == '/')) {
      safe += '\\';
    }
    safe += c;
  }
  return safe;
}

std::string render_markdown(const Heading& heading) {
  return std::string(static_cast<std::size_t>(heading.level), '#') + " " + escaped(heading.text) +
         "\n";
}

std::string render_markdown(const Paragraph& paragraph) { return escaped(paragraph.text) + "\n"; }

std::string render_markdown(const Sentences& sentences) {
  std::string text;
  for (const std::string& item : sentences.items) {
    text += (sentences.tone == Tone::warning ? "> - " : "- ") + escaped(item) + "\n";
  }
  return text;
}

std::string render_markdown(const Facts& facts) {
  std::string text;
  for (const auto& [name, value] : facts.items) {
    text += "- **" + escaped(name) + ":** " + escaped(value) + "\n";
  }
  return text;
}

std::string render_markdown(const Table& table) {
  std::string text = "|";
  std::string rule = "|";
  for (const Column& column : table.columns) {
    text += " " + escaped(column.title) + " |";
    rule += column.numeric ? " ---: |" : " --- |";
  }
  text += "\n" + rule + "\n";
  for (const Row& row : table.rows) {
    text += "|";
    for (const std::string& cell : row.cells) text += " " + escaped(cell) + " |";
    text += "\n";
  }
  return text;
}

std::string render_markdown(const Bars& bars) {
  Facts facts;
  for (const Bar& bar : bars.items)
    facts.add((bar.group.empty() ? "" : bar.group + ", ") + bar.label, bar.note);
  return render_markdown(Paragraph{bars.caption}) + "\n" + render_markdown(facts);
}

std::string render_markdown(const Chart& /*chart*/) { return ""; }

}  // namespace

std::string to_markdown(const Document& document) {
  std::string text = render_markdown(Heading{document.title, 1});
  for (const Block& block : document.blocks) {
    const std::string piece =
        std::visit([](const auto& held) { return render_markdown(held); }, block);
    if (!piece.empty()) text += "\n" + piece;
  }
  return text;
}

}  // namespace ddpbench
