#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "engine/data/sources/image_folder.hpp"

namespace ddpbench {

/// The model's output for each class folder's name.
struct ClassMap {
  std::map<std::string, int> indices;
  std::string origin;  ///< For messages.

  /// One more than the highest index.
  std::int64_t classes() const;
};

/// Reads a table with the name in the column `folder` or `wnid`, or else the first, and the index
/// in the column `index`, or the second if there is no header; or a name per line, counted from 0,
/// as timm does. Throws InputError with the file and line.
ClassMap read_class_map(const std::filesystem::path& file);

/// A folder's own numbering.
ClassMap class_map_of(const ImageFolder& images);

/// The same images with the map's labels. Throws InputError for a class that the map lacks.
ImageFolder relabelled(ImageFolder images, const ClassMap& map);

/// Whether the folder that holds the classes is called train.
bool is_training_split(const ImageFolder& images);

/// The val/ or validation/ beside a data set's train/.
std::optional<std::filesystem::path> validation_folder(const ImageFolder& training);

}  // namespace ddpbench
