#include "engine/data/sources/class_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "engine/data/sources/class_list_title.hpp"
#include "engine/data/sources/data_set_view.hpp"
#include "support/csv.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kLargestMap = 16 * kMiB;
constexpr std::int64_t kHighestIndex = 999'999;

using Cells = std::vector<std::string>;

struct MapRow {
  int line;
  Cells cells;
};

/// The first row decides the separator. If it has one cell, so have all the others.
std::vector<MapRow> rows_of(std::string_view text) {
  std::vector<MapRow> rows;
  CsvSplitter splitter('\n');
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.find_first_not_of(" \t,;") == std::string_view::npos) continue;
    if (rows.empty() && trim(line).starts_with('#')) continue;
    if (rows.empty() && line.find_first_of(",;\t") != std::string_view::npos) {
      splitter = CsvSplitter::for_header(line);
    }
    const auto& cells = splitter.split(line);
    rows.push_back({number, Cells(cells.begin(), cells.end())});
  }
  return rows;
}

/// Comments may follow a header too.
std::span<const MapRow> below_header(std::span<const MapRow> rows) {
  const auto is_comment = [](const MapRow& row) { return row.cells[0].starts_with('#'); };
  return {std::find_if_not(rows.begin() + 1, rows.end(), is_comment), rows.end()};
}

[[noreturn]] void refuse_row(const ClassMap& map, const MapRow& row, const std::string& why) {
  throw InputError(fmt::format("{}:{}: {}", map.origin, row.line, why));
}

void add_index(ClassMap& map, const MapRow& row, const std::string& name, std::int64_t index) {
  if (index < 0 || index > kHighestIndex) {
    refuse_row(map, row, fmt::format("an index must be from 0 to {}", kHighestIndex));
  }
  if (!map.indices.emplace(name, static_cast<int>(index)).second) {
    refuse_row(map, row, in_quotes(name) + " is listed twice");
  }
}

void read_name_list(std::span<const MapRow> rows, const std::vector<std::string>& folders,
                    ClassMap& map) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const MapRow& row : rows) names.push_back(row.cells[0]);
  const FirstLine first = classify_first_line(names, folders);
  if (first == FirstLine::kUnsure) {
    map.warnings.push_back(fmt::format(
        "In {}, {} counts as class 0, but the data has no such class. If that line is a title, "
        "delete it: it makes every label one too high.",
        map.origin, in_quotes(names[0])));
  }
  if (first == FirstLine::kLikelyTitle) {
    map.warnings.push_back(fmt::format(
        "In {}, {} was skipped as a title. If that line is class 0, every label is one too low: "
        "rename it to background.",
        map.origin, in_quotes(names[0])));
  }
  const bool has_title = first == FirstLine::kTitle || first == FirstLine::kLikelyTitle;
  for (const MapRow& row : has_title ? below_header(rows) : rows) {
    add_index(map, row, row.cells[0], std::ssize(map.indices));
  }
}

struct MapColumns {
  std::size_t name = 0;
  std::size_t index = 1;
};

/// Nothing if the row is not a header.
std::optional<MapColumns> columns_of_header(const Cells& cells) {
  const auto found = std::find_if(cells.begin(), cells.end(),
                                  [](const std::string& cell) { return lower(cell) == "index"; });
  if (found == cells.end()) return std::nullopt;
  const auto index = static_cast<std::size_t>(found - cells.begin());
  MapColumns columns{.name = index == 0 ? 1U : 0U, .index = index};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (lower(cells[i]) == "wnid" || lower(cells[i]) == "folder") columns.name = i;
  }
  return columns;
}

void read_index_table(std::span<const MapRow> rows, ClassMap& map) {
  const auto header = columns_of_header(rows[0].cells);
  const MapColumns columns = header.value_or(MapColumns{});
  for (const MapRow& row : header ? below_header(rows) : rows) {
    if (row.cells.size() <= std::max(columns.name, columns.index)) {
      refuse_row(map, row, "has too few cells");
    }
    const auto index = parse_integer(row.cells[columns.index]);
    if (!index) {
      refuse_row(map, row,
                 in_quotes(row.cells[columns.index]) +
                     " is no index; a header must be the first line, and call that column `index`");
    }
    add_index(map, row, row.cells[columns.name], *index);
  }
}

}  // namespace

std::int64_t ClassMap::classes() const {
  int highest = -1;
  for (const auto& entry : indices) highest = std::max(highest, entry.second);
  return highest + 1;
}

ClassMap read_class_map(const fs::path& file, const std::vector<std::string>& folders) {
  ClassMap map{.origin = "class_map " + file.string()};
  const std::vector<MapRow> rows = rows_of(read_text_file(file, kLargestMap));
  if (!rows.empty() && rows[0].cells.size() == 1) {
    read_name_list(rows, folders, map);
  } else if (!rows.empty()) {
    read_index_table(rows, map);
  }
  if (map.indices.empty()) throw InputError(map.origin + ": lists no class");
  return map;
}

ClassMap class_map_of(const DataSet& images) {
  ClassMap map{.origin = images.info().root.string()};
  for (const std::string& name : images.info().classes) {
    map.indices.emplace(name, static_cast<int>(map.indices.size()));
  }
  return map;
}

std::shared_ptr<const DataSet> relabelled(const std::shared_ptr<const DataSet>& images,
                                          const ClassMap& map) {
  std::vector<int> labels;
  for (const std::string& name : images->info().classes) {
    const auto found = map.indices.find(name);
    if (found == map.indices.end()) {
      throw InputError(fmt::format("{}: lacks the class {} of {}", map.origin, in_quotes(name),
                                   images->info().root.string()));
    }
    labels.push_back(found->second);
  }
  return with_labels(images, std::move(labels));
}

}  // namespace ddpbench
