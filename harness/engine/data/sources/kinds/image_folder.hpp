#pragma once

#include "engine/data/sources/data_set_kinds.hpp"

// A data set with one folder for each class, as torchvision's ImageFolder reads it.
namespace ddpbench {

/// Lists `folder`, or its train/ if that holds class folders, in torchvision's order. Opens no
/// image. Throws InputError, naming the folder and the cause, when it cannot be read or holds no
/// images. Calls `progress` after each class.
DataSetIndex list_image_folder(const std::string& folder, const std::function<void()>& progress);

std::shared_ptr<const DataSet> open_image_folder(const DataSetIndex& index);

}  // namespace ddpbench
