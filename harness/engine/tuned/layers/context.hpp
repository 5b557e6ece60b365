#pragma once

#include <ATen/ATen.h>
#include <torch/nn/module.h>

#include <functional>
#include <map>
#include <string>

#include "engine/tuned/kernels/product/product.hpp"
#include "engine/tuned/layers/backend.hpp"
#include "engine/tuned/layers/options.hpp"

// Activations in this folder are dense 16-bit tensors of images x side x side x channels.
namespace ddpbench {

inline HalfType half_type_of(const at::Tensor& tensor) {
  return tensor.scalar_type() == at::kHalf ? HalfType::fp16 : HalfType::bf16;
}

inline Pixels pixels_of(const at::Tensor& x) {
  return {half_type_of(x), c10::checked_convert<int>(x.numel() / x.size(3), "a count of pixels"),
          static_cast<int>(x.size(3)), static_cast<int>(x.size(1))};
}

/// Of images x colours x side x side, with any strides.
inline ImageView image_view_of(const at::Tensor& images) {
  return {.values = images.data_ptr(),
          .count = static_cast<int>(images.size(0)),
          .side = static_cast<int>(images.size(2)),
          .single_precision = images.scalar_type() == at::kFloat,
          .type = half_type_of(images),
          .image_stride = images.stride(0),
          .channel_stride = images.stride(1),
          .row_stride = images.stride(2),
          .column_stride = images.stride(3)};
}

inline at::Tensor as_matrix(const at::Tensor& x) { return x.view({-1, x.size(3)}); }

inline at::Tensor empty_with_channels(const at::Tensor& like, std::int64_t channels) {
  return at::empty({like.size(0), like.size(1), like.size(2), channels}, like.options());
}

/// A bit for each value of `x`.
inline at::Tensor empty_mask(const at::Tensor& x) {
  return at::empty({x.numel() / 8}, x.options().dtype(at::kByte));
}

template <class Value = void>
Value* address_of(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<Value*>(tensor.data_ptr()) : nullptr;
}

/// Sums over the first of three dimensions. `parts` may be some columns of a dense tensor.
inline void add_parts(const at::Tensor& parts, const at::Tensor& out) {
  launch_add_parts(
      {address_of<float>(parts), static_cast<int>(parts.size(0)), static_cast<int>(parts.size(1)),
       static_cast<int>(parts.size(2)), static_cast<int>(parts.stride(1))},
      address_of<float>(out));
}

/// What the fused layers of one model share.
struct FusedContext {
  /// `flat` is what flatten_parameters made of the model's parameters.
  FusedContext(const torch::nn::Module& model, at::Tensor flat, at::ScalarType type,
               FusedBackend& device, FusedOptions given)
      : options(std::move(given)),
        backend(&device),
        exact(std::move(flat)),
        rounded(at::empty_like(exact, type)) {
    TORCH_CHECK(this_gpu().can_act_as(gpu()), "this GPU cannot run the kernels of a larger one");
    std::int64_t channels = 0;
    for (const auto& item : model.named_parameters()) tensors[item.key()] = item.value();
    for (const auto& item : model.named_buffers()) {
      tensors[item.key()] = item.value();
      if (item.key().ends_with("running_mean")) channels += item.value().numel();
    }
    // For each BatchNorm: two pairs of sums, one of its gradient and two of its input's.
    sums = at::empty({8 * channels}, exact.options().dtype(at::kDouble));
  }

  /// The rounded weights are made aside, so `meanwhile` must not use them.
  void begin_pass(const Work& meanwhile = [] {}) const {
    backend->aside([this] {
      rounded.copy_(exact);
      for (const auto& [copy, view] : copies) copy.copy_(view);
    });
    sums.narrow(0, 0, sums_taken).zero_();
    meanwhile();
    backend->join();
  }

  FusedOptions options;
  FusedBackend* backend = nullptr;
  std::map<std::string, at::Tensor> tensors;  ///< Parameters and buffers, by torchvision's names.
  at::Tensor exact;
  at::Tensor rounded;
  at::Tensor sums;
  std::int64_t sums_taken = 0;
  std::vector<std::pair<at::Tensor, at::Tensor>> copies;

  /// A dense copy of a view of `rounded`, which each pass renews.
  at::Tensor dense_copy(const at::Tensor& view) {
    return copies.emplace_back(at::empty(view.sizes(), view.options()), view).first;
  }

  at::Tensor take_sums(std::int64_t count) {
    return sums.narrow(0, std::exchange(sums_taken, sums_taken + count), count);
  }
  GpuKind gpu() const { return options.act_as.value_or(this_gpu()); }
};

}  // namespace ddpbench
