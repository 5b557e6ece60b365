#pragma once

#include <filesystem>
#include <optional>

#include "engine/data/sources/data_set.hpp"

// A data set's train/ and val/ folders.
namespace ddpbench {

/// Whether the data set's root folder is called train, or its shards are.
bool is_training_split(const DataSet& images);

/// The val/, validation/ or valid/ beside a data set's train/, or a pattern for the shards with
/// such a name.
std::optional<std::filesystem::path> validation_folder(const DataSet& training);

}  // namespace ddpbench
