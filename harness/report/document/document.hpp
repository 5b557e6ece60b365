#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

// What a report says, apart from how it looks. All strings are plain text, which each view escapes.
namespace ddpbench {

struct Heading {
  std::string text;
  int level = 2;
};

struct Paragraph {
  std::string text;
};

/// A `failure` is a decision that a check did not pass.
enum class Tone { plain, conclusion, warning, decision, failure };

struct Sentences {
  std::vector<std::string> items;
  Tone tone = Tone::plain;
  std::optional<std::size_t> stressed;  ///< The item that HTML sets in bold.
};

/// Names and their values.
struct Facts {
  std::vector<std::pair<std::string, std::string>> items;

  /// Leaves out an empty value.
  void add(std::string name, std::string value);
};

struct Column {
  std::string title;
  bool numeric = true;
};

inline Column text_column(std::string title) { return {std::move(title), false}; }

struct Row {
  std::vector<std::string> cells;
  bool marked = false;
};

struct Table {
  std::vector<Column> columns;
  std::vector<Row> rows;
  bool grouped = false;  ///< The first column names the group that a row belongs to.

  void add(std::vector<std::string> cells, bool marked = false);
  void drop_unknown_columns();
};

/// A grouped table with its first column turned into rows of one cell, each above its group. Any
/// other table, and one whose groups have a row each, comes back as it is.
Table with_group_rows(Table table);
inline bool is_group(const Table& table, const Row& row) {
  return row.cells.size() < table.columns.size();
}

/// A picture of figures that a table also gives. Only the HTML view shows it.
struct Chart {
  std::string caption;
  std::string svg;  ///< Markup, with all text in it escaped.
};

struct Bar {
  std::string group;  ///< Written once, above consecutive bars that share it.
  std::string label;
  double value = 0;
  std::string note;
  std::size_t series = 0;  ///< Chooses the colour.
};

/// A chart that every view shows, and that fits a phone.
struct Bars {
  std::string caption;
  std::vector<Bar> items;

  /// A bar's length over the longest one's.
  double share(const Bar& bar) const;
};

using Block = std::variant<Heading, Paragraph, Sentences, Facts, Table, Chart, Bars>;
using Blocks = std::vector<Block>;

struct Document {
  std::string title;
  std::vector<Block> blocks;
  /// The blocks from here on are detail. In HTML, each of their sections starts folded.
  std::optional<std::size_t> folded_from;

  /// Leaves out an empty block, and a table's columns that are unknown in every row.
  void add(Block block);
  /// Adds `body` under a heading, unless it holds nothing but paragraphs, which only explain.
  void add_section(Heading heading, std::vector<Block> body);
};

/// For a terminal of 120 columns.
std::string to_plain_text(const Document& document);
std::string to_markdown(const Document& document);
std::string to_html(const Document& document);

}  // namespace ddpbench
