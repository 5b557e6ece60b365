#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/data/sources/data_set.hpp"

namespace ddpbench {

/// The model's output for each class folder's name.
struct ClassMap {
  std::map<std::string, int> indices;
  std::string origin;  ///< For messages.
  std::vector<std::string> warnings;

  /// One more than the highest index.
  std::int64_t classes() const;
};

/// Reads a table with the name in the column `folder` or `wnid`, or else the first, and the index
/// in the column `index`, or the second if there is no header; or a name per line, counted from 0,
/// as timm does. `folders` are the data's classes, which help to tell a list's title from its first
/// class. Throws InputError with the file and line.
ClassMap read_class_map(const std::filesystem::path& file, const std::vector<std::string>& folders);

/// A data set's own numbering.
ClassMap class_map_of(const DataSet& images);

/// The same images with the map's labels. Throws InputError for a class that the map lacks.
std::shared_ptr<const DataSet> relabelled(const std::shared_ptr<const DataSet>& images,
                                          const ClassMap& map);

}  // namespace ddpbench
