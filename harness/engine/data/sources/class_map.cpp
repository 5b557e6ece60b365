#include "engine/data/sources/class_map.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kLargestMap = 16 * kMiB;
constexpr std::int64_t kHighestIndex = 999'999;

using Cells = std::vector<std::string>;

Cells cells_of(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && !(quoted && line.substr(i + 1).starts_with('"'))) {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
      if (line[i] == '"') ++i;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

fs::path plain_root(const ImageFolder& images) {
  const fs::path root = fs::absolute(images.root).lexically_normal();
  return root.has_filename() ? root : root.parent_path();
}

bool titles_the_names(const std::string& cell) {
  return lower(cell) == "wnid" || lower(cell) == "folder";
}

class MapReader {
 public:
  void read(std::string_view line) {
    const bool first = !separator_;
    if (first) {
      const std::size_t at = line.find_first_of(",;\t");
      separator_ = at == std::string_view::npos ? '\n' : line[at];
    }
    const Cells cells = cells_of(line, *separator_);
    if (first && read_header(cells)) return;
    if (*separator_ == '\n') return add(cells[0], std::ssize(indices));
    if (cells.size() <= std::max(name_column_, index_column_))
      throw InputError("has too few cells");
    const auto index = parse_integer(cells[index_column_]);
    if (!index) {
      throw InputError(fmt::format(
          "{} is no index; a header must be the first line, and call that column `index`",
          in_quotes(cells[index_column_])));
    }
    add(cells[name_column_], *index);
  }

  std::map<std::string, int> indices;

 private:
  bool read_header(const Cells& cells) {
    const auto found = std::find_if(cells.begin(), cells.end(),
                                    [](const std::string& cell) { return lower(cell) == "index"; });
    if (cells.size() == 1) return titles_the_names(cells[0]);
    if (found == cells.end()) return false;
    index_column_ = static_cast<std::size_t>(found - cells.begin());
    name_column_ = index_column_ == 0 ? 1 : 0;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (titles_the_names(cells[i])) name_column_ = i;
    }
    return true;
  }

  void add(const std::string& name, std::int64_t index) {
    if (index < 0 || index > kHighestIndex) {
      throw InputError(fmt::format("an index must be from 0 to {}", kHighestIndex));
    }
    if (!indices.emplace(name, static_cast<int>(index)).second) {
      throw InputError(in_quotes(name) + " is listed twice");
    }
  }

  std::optional<char> separator_;
  std::size_t name_column_ = 0;
  std::size_t index_column_ = 1;
};

}  // namespace

std::int64_t ClassMap::classes() const {
  int highest = -1;
  for (const auto& entry : indices) highest = std::max(highest, entry.second);
  return highest + 1;
}

ClassMap read_class_map(const fs::path& file) {
  const std::string origin = "class_map " + file.string();
  const std::string text = read_text_file(file, kLargestMap);
  MapReader reader;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.find_first_not_of(" \t,;") == std::string_view::npos) continue;
    if (reader.indices.empty() && trim(line).starts_with('#')) continue;
    try {
      reader.read(line);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", origin, number, error.what()));
    }
  }
  if (reader.indices.empty()) throw InputError(origin + ": lists no class");
  return {std::move(reader.indices), origin};
}

ClassMap class_map_of(const ImageFolder& images) {
  ClassMap map{.origin = images.root.string()};
  for (const std::string& name : images.classes) {
    map.indices.emplace(name, static_cast<int>(map.indices.size()));
  }
  return map;
}

ImageFolder relabelled(ImageFolder images, const ClassMap& map) {
  std::vector<int> labels;
  for (const std::string& name : images.classes) {
    const auto found = map.indices.find(name);
    if (found == map.indices.end()) {
      throw InputError(fmt::format("{}: lacks the class {} of {}", map.origin, in_quotes(name),
                                   images.root.string()));
    }
    labels.push_back(found->second);
  }
  images.relabel(labels);
  return images;
}

bool is_training_split(const ImageFolder& images) {
  return lower(plain_root(images).filename().string()) == "train";
}

std::optional<fs::path> validation_folder(const ImageFolder& training) {
  if (!is_training_split(training)) return std::nullopt;
  const fs::path root = plain_root(training);
  std::error_code ignored;
  for (const char* name : {"val", "validation", "valid"}) {
    for (const auto& entry : fs::directory_iterator(root.parent_path(), ignored)) {
      if (lower(entry.path().filename().string()) == name) return entry.path();
    }
  }
  return std::nullopt;
}

}  // namespace ddpbench
