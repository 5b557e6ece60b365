#pragma once

#include <ATen/ATen.h>

#include <vector>

namespace ddpbench {

/// The part of `flat` that corresponds to a view of another flat tensor.
inline at::Tensor same_part(const at::Tensor& flat, const at::Tensor& view) {
  return flat.as_strided(view.sizes(), view.strides(), view.storage_offset());
}

/// Moves dense tensors of one type into one tensor, in order, so that a single kernel or collective
/// serves them all. They become views of it, each at a multiple of 8 values.
inline at::Tensor flatten_in_place(const std::vector<at::Tensor>& tensors) {
  const at::NoGradGuard no_grad;
  const auto padded = [](const at::Tensor& tensor) { return (tensor.numel() + 7) / 8 * 8; };
  std::int64_t size = 0;
  for (const at::Tensor& tensor : tensors) size += padded(tensor);
  at::Tensor flat = at::zeros({size}, tensors.at(0).options());
  std::int64_t offset = 0;
  for (const at::Tensor& tensor : tensors) {
    tensor.set_data(flat.as_strided(tensor.sizes(), tensor.strides(), offset).copy_(tensor));
    offset += padded(tensor);
  }
  return flat;
}

/// The same for parameters. Their gradients become views of the result's gradient.
inline at::Tensor flatten_parameters(const std::vector<at::Tensor>& parameters) {
  at::Tensor flat = flatten_in_place(parameters);
  flat.mutable_grad() = at::zeros_like(flat);
  for (const at::Tensor& parameter : parameters) {
    parameter.mutable_grad() = same_part(flat.grad(), parameter);
  }
  return flat;
}

}  // namespace ddpbench
