#include "report/document.hpp"

#include <algorithm>
#include <iterator>

#include "report/wording.hpp"

namespace ddpbench {
namespace {

bool is_empty(const Heading& heading) { return heading.text.empty(); }
bool is_empty(const Paragraph& paragraph) { return paragraph.text.empty(); }
bool is_empty(const Sentences& sentences) { return sentences.items.empty(); }
bool is_empty(const Facts& facts) { return facts.items.empty(); }
bool is_empty(const Table& table) { return table.columns.empty(); }
bool is_empty(const Chart& chart) { return chart.svg.empty(); }

}  // namespace

void Facts::add(std::string name, std::string value) {
  if (!value.empty()) items.emplace_back(std::move(name), std::move(value));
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

void Document::add_section(Heading heading, Document body) {
  if (body.blocks.empty()) return;
  add(std::move(heading));
  std::move(body.blocks.begin(), body.blocks.end(), std::back_inserter(blocks));
}

}  // namespace ddpbench
