#include "report/document/document.hpp"

#include <algorithm>
#include <iterator>

#include "report/document/wording.hpp"

namespace ddpbench {
namespace {

bool is_empty(const Heading& heading) { return heading.text.empty(); }
bool is_empty(const Paragraph& paragraph) { return paragraph.text.empty(); }
bool is_empty(const Sentences& sentences) { return sentences.items.empty(); }
bool is_empty(const Facts& facts) { return facts.items.empty(); }
bool is_empty(const Table& table) { return table.columns.empty(); }
bool is_empty(const Chart& chart) { return chart.svg.empty(); }
bool is_empty(const Bars& bars) { return bars.items.empty(); }

}  // namespace

void Facts::add(std::string name, std::string value) {
  if (!value.empty()) items.emplace_back(std::move(name), std::move(value));
}

double Bars::share(const Bar& bar) const {
  const double share = bar.value / std::ranges::max(items, {}, &Bar::value).value;
  return share > 0 ? std::min(share, 1.0) : 0;
}

void Table::add(std::vector<std::string> cells, bool marked) {
  cells.resize(columns.size(), kUnknown);
  rows.push_back({std::move(cells), marked});
}

void Table::drop_unknown_columns() {
  for (std::size_t i = columns.size(); i-- > 0;) {
    const auto unknown = [&](const Row& row) {
      return row.cells[i] == kUnknown || row.cells[i].empty();
    };
    if (!std::all_of(rows.begin(), rows.end(), unknown)) continue;
    if (i == 0) grouped = false;
    const auto offset = static_cast<std::ptrdiff_t>(i);
    columns.erase(columns.begin() + offset);
    for (Row& row : rows) row.cells.erase(row.cells.begin() + offset);
  }
}

void Document::add(Block block) {
  if (auto* table = std::get_if<Table>(&block)) table->drop_unknown_columns();
  if (std::visit([](const auto& held) { return is_empty(held); }, block)) return;
  blocks.push_back(std::move(block));
}

void Document::add_section(Heading heading, std::vector<Block> body) {
  Document section;
  for (Block& block : body) section.add(std::move(block));
  const auto explains = [](const Block& block) { return std::holds_alternative<Paragraph>(block); };
  if (std::all_of(section.blocks.begin(), section.blocks.end(), explains)) return;
  add(std::move(heading));
  std::move(section.blocks.begin(), section.blocks.end(), std::back_inserter(blocks));
}

Table with_group_rows(Table table) {
  const auto same_group = [](const Row& a, const Row& b) { return a.cells[0] == b.cells[0]; };
  if (!table.grouped || table.columns.size() < 3 ||
      std::adjacent_find(table.rows.begin(), table.rows.end(), same_group) == table.rows.end()) {
    return table;
  }
  Table result{{table.columns.begin() + 1, table.columns.end()}};
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const Row& row = table.rows[i];
    if (i == 0 || !same_group(row, table.rows[i - 1])) result.rows.push_back({{row.cells[0]}});
    result.rows.push_back({{row.cells.begin() + 1, row.cells.end()}, row.marked});
  }
  return result;
}

}  // namespace ddpbench
