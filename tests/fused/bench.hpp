#pragma once

#include <ATen/ATen.h>

#include "engine/tuned/layers/context.hpp"

// The tests are linked twice: with the GPU's kernels, and with the emulator's.
namespace ddpbench {

c10::Device test_device();
std::unique_ptr<FusedBackend> make_test_backend();

inline bool gpu_lacks(at::ScalarType type) {
  return type == at::kBFloat16 && this_gpu().unit == MatrixUnit::volta;
}

inline at::Tensor random_values(at::IntArrayRef shape, at::ScalarType type, double mean = 0) {
  return at::randn(shape).add_(mean).to(test_device(), type);
}

/// For an output, so that a value which no thread wrote shows.
inline at::Tensor poisoned(at::IntArrayRef shape, at::ScalarType type) {
  return at::full(shape, NAN, at::device(test_device()).dtype(type));
}

inline at::Tensor exact(const at::Tensor& tensor) { return tensor.detach().to(at::kDouble); }

/// Relative, and infinite for a NaN.
inline double error_of(const at::Tensor& ours, const at::Tensor& right) {
  TORCH_CHECK(ours.sizes() == right.sizes(), ours.sizes(), " against ", right.sizes());
  const auto error = ((exact(ours) - exact(right)).norm() / exact(right).norm()).item<double>();
  return std::isnan(error) ? INFINITY : error;
}

}  // namespace ddpbench
