#include "engine/data/sources/class_list_title.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::array<std::string_view, 18> kUsualTitles{
    "wnid",     "wnids",      "synset",     "synsets",  "folder", "folders",
    "class",    "classes",    "class_name", "class_id", "label",  "labels",
    "category", "categories", "name",       "names",    "id",     "class name"};
/// Class 0 of models with 1,001 outputs, which no data set has a folder for.
constexpr std::array<std::string_view, 3> kPlaceholders{"background", "__background__", "dummy"};

bool is_among(const auto& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_whole_number(const std::string& name) { return parse_integer(name).has_value(); }

/// Such as n01443537.
bool is_wordnet_id(const std::string& name) {
  return name.size() == 9 && name[0] == 'n' &&
         name.find_first_not_of("0123456789", 1) == std::string::npos;
}

}  // namespace

FirstLine classify_first_line(const std::vector<std::string>& names,
                              const std::vector<std::string>& folders) {
  const std::string& first = names.front();
  const auto rest = std::span(names).subspan(1);
  // pandas calls a column without a name 0.
  const bool title_word = is_among(kUsualTitles, lower(first)) || first == "0";
  if (title_word && is_among(rest, first)) return FirstLine::kTitle;
  if (is_among(folders, first) || is_wordnet_id(first) || is_among(kPlaceholders, lower(first))) {
    return FirstLine::kClass;
  }
  if (is_whole_number(first) && std::ranges::any_of(rest, is_whole_number)) {
    return FirstLine::kUnsure;
  }
  const bool above_ids = !rest.empty() && std::ranges::all_of(rest, is_wordnet_id);
  if (title_word) return FirstLine::kTitle;
  return above_ids ? FirstLine::kLikelyTitle : FirstLine::kUnsure;
}

}  // namespace ddpbench
