#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace ddpbench {

struct StoredTensor {
  c10::ScalarType type = c10::kFloat;
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;  ///< From the start of the file.
  std::uint64_t bytes = 0;
};

using TensorIndex = std::map<std::string, StoredTensor>;

/// Reads a safetensors header of up to 4 MiB, and checks that each tensor lies within the file.
/// Throws InputError, naming the file.
TensorIndex read_safetensors_index(const std::filesystem::path& file);

}  // namespace ddpbench
