#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "config/workload_traits.hpp"

namespace ddpbench {

/// One trained tensor of a model.
struct TensorShape {
  std::int64_t values = 0;
  int value_bytes = 4;
  /// The work that backward does just before this tensor's gradient is ready, in any one unit.
  double work = 0;
  /// Whether it is the bias of a BatchNorm layer that `sync_bn` would synchronise.
  bool norm = false;
};

/// What a model's communication under DDP depends on.
struct ModelShape {
  std::vector<TensorShape> tensors;  ///< In the order of the forward pass.
  std::int64_t buffer_bytes = 0;
  /// False if the model does not state its layers' work. Every layer then counts the same.
  bool work_known = true;
};

struct WorkloadRecord {
  WorkloadTraits traits;
  std::optional<ModelShape> shape;   ///< Null if the model was never built.
  std::optional<bool> transformer;   ///< Its work is matrix products and attention.
  std::optional<bool> fused_layers;  ///< The tuned engine has fused layers for it, in 16 bits.
};

}  // namespace ddpbench
