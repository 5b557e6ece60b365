#pragma once

#include <filesystem>

namespace ddpbench {

/// An image folder of JPEG files like ImageNet's in size, entropy and chroma sampling, under
/// cache_folder(). Writes the files that are missing; any number of processes may call it at once.
/// Throws InputError when the cache cannot be written.
std::filesystem::path generated_image_folder();

}  // namespace ddpbench
