#include "engine/layers/safetensors.hpp"
#include "fuzz.hpp"

void ddpbench::read_bytes(std::string_view bytes, const Scratch& folder) {
  for (const auto& entry : read_safetensors_index(folder.write("weights.safetensors", bytes))) {
    const StoredTensor& tensor = entry.second;
    if (tensor.offset > bytes.size() || tensor.bytes > bytes.size() - tensor.offset) std::abort();
  }
}
