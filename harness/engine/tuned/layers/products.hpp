#pragma once

#include "engine/tuned/layers/context.hpp"

namespace ddpbench {

/// Computes a product and its extras in the fastest way: by one of our kernels, by cuBLAS, or by
/// both. Its sums must hold zeros.
void multiply(const FusedContext& context, const ProductArguments& arguments);

/// Makes the extras in a pass of their own over `out`.
void take_extras(const FusedContext& context, const at::Tensor& out, const ProductExtras& extras);

}  // namespace ddpbench
