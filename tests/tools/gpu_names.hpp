#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/tuned/kernels/product/gpu_kind.hpp"

namespace ddpbench {

/// Nothing for no name, or for "own".
inline std::optional<GpuKind> gpu_named(const char* name) {
  const std::map<std::string, std::optional<GpuKind>> kinds = {
      {"own", std::nullopt}, {"v100", kV100}, {"a40", kA40}, {"a100", kA100}};
  return kinds.at(name != nullptr ? name : "own");
}

}  // namespace ddpbench
