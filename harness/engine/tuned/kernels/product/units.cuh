#pragma once

#include "engine/tuned/kernels/product/product.hpp"
#include "engine/tuned/kernels/vec8.cuh"

// Each matrix unit has its kernel in a file of its own.
namespace ddpbench {

/// The depth of a slice of the operands.
inline constexpr int kSliceVec8s = kProductMultiple / kVec8;

void add_volta_plans(std::vector<ProductPlan>& plans, int width, GpuKind gpu);
void add_ampere_plans(std::vector<ProductPlan>& plans, int width, GpuKind gpu);
void add_hopper_plans(std::vector<ProductPlan>& plans, const ProductArguments& arguments,
                      GpuKind gpu);

void launch_volta_product(const ProductArguments& arguments, const ProductPlan& plan);
void launch_ampere_product(const ProductArguments& arguments, const ProductPlan& plan);
void launch_hopper_product(const ProductArguments& arguments, const ProductPlan& plan);

/// Calls `use` with the type and the width as compile-time constants.
template <class Use>
void with_type_and_width(HalfType type, int width, Use use) {
  with_type(type, [&](auto constant) {
    if (width == 128) return use(constant, std::integral_constant<int, 128>());
    use(constant, std::integral_constant<int, 64>());
  });
}

/// Eight rows put the same vec8 into eight different groups of banks.
__device__ inline int swizzled(int row, int vec8, int across = kSliceVec8s) {
  return row * across + (vec8 ^ (row & 7));
}

/// Where a slice of the operands begins. The second term's slices follow the first's.
struct OperandSlice {
  __device__ OperandSlice(const ProductArguments& given, int slice) {
    const int first_across = given.first.depth / kVec8;
    const bool first = slice * kSliceVec8s < first_across;
    const int offset = slice * kSliceVec8s - (first ? 0 : first_across);
    across = first ? first_across : given.second.depth / kVec8;
    left = vectors(first ? given.first.left : given.second.left) + offset;
    right = vectors(first ? given.first.right : given.second.right) + offset;
  }

  const uint4* left;
  const uint4* right;
  int across;
};

__host__ __device__ inline int slices_of(const ProductArguments& given) {
  return (given.first.depth + given.second.depth) / kProductMultiple;
}

__host__ __device__ inline int partners_depth(const ProductExtras& extras) {
  return extras.partners[0].depth + extras.partners[1].depth;
}

/// Whether the sums must be scaled after this slice.
__device__ inline bool ends_scaled_term(const ProductArguments& given, int slice) {
  return (slice + 1) * kProductMultiple == given.first.depth && given.first_scale != 1;
}

__device__ inline float bias_of(const ProductArguments& given, int channel) {
  return (given.first.bias != nullptr ? given.first.bias[channel] : 0) +
         (given.second.bias != nullptr ? given.second.bias[channel] : 0);
}

}  // namespace ddpbench
