#pragma once

#include <filesystem>

#include "engine/layers/model.hpp"
#include "engine/layers/safetensors.hpp"

namespace ddpbench {

/// Throws InputError unless the file holds the model's tensors, in their shapes, and no others.
/// `num_batches_tracked` may be absent, and DDP's `module.` prefix is ignored. Reads only the
/// header.
void check_weights(const Model& model, const std::filesystem::path& file);

/// Checks as above and copies the values, converting them to the model's types.
void load_weights(Model& model, const std::filesystem::path& file);

at::Tensor read_tensor(const std::filesystem::path& file, const StoredTensor& stored);

}  // namespace ddpbench
