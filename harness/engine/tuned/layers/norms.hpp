#pragma once

#include <vector>

#include "engine/layers/sync_batch_norm.hpp"
#include "engine/tuned/layers/context.hpp"

namespace ddpbench {

/// BatchNorm layers of one shape whose sums are ready together, and so share their collectives.
class NormSet {
 public:
  NormSet(FusedContext& context, const std::vector<std::string>& names)
      : options_(&context.options) {
    const std::int64_t pair = 2 * context.tensors.at(names.at(0) + ".weight").numel();
    moments_ = context.take_sums(pair * std::ssize(names));
    gradient_sums_ = context.take_sums(pair * std::ssize(names));
    for (const std::string& name : names) {
      const auto tensor = [&](const char* part) { return context.tensors.at(name + part); };
      const std::int64_t offset = pair * std::ssize(views_);
      views_.push_back({.weight = address_of<float>(tensor(".weight")),
                        .bias = address_of<float>(tensor(".bias")),
                        .running_mean = address_of<float>(tensor(".running_mean")),
                        .running_var = address_of<float>(tensor(".running_var")),
                        .weight_gradient = address_of<float>(tensor(".weight").grad()),
                        .bias_gradient = address_of<float>(tensor(".bias").grad()),
                        .moments = address_of<double>(moments_) + offset,
                        .gradient_sums = address_of<double>(gradient_sums_) + offset,
                        .ranks = options_->ranks,
                        .momentum = static_cast<float>(kBatchNormMomentum),
                        .epsilon = static_cast<float>(kBatchNormEpsilon)});
    }
  }

  /// A layer, for activations with as many pixels as `x`.
  NormView view(const at::Tensor& x, std::size_t layer = 0) const {
    NormView view = views_.at(layer);
    view.count = static_cast<double>(pixels_of(x).rows) * view.ranks;
    return view;
  }

  double* moments(std::size_t layer = 0) const { return views_.at(layer).moments; }

  NormalizeArguments forward_of(const at::Tensor& x, const at::Tensor& out) const {
    return {.shape = pixels_of(x), .x = x.data_ptr(), .norm = view(x), .out = out.data_ptr()};
  }

  NormGradientArguments backward_of(const at::Tensor& dy, const at::Tensor& x,
                                    std::size_t layer = 0) const {
    return {.shape = pixels_of(x), .dy = dy.data_ptr(), .x = x.data_ptr(), .norm = view(x, layer)};
  }

  void share_moments() const { share(moments_); }
  void share_gradient_sums() const { share(gradient_sums_); }

 private:
  void share(const at::Tensor& sums) const {
    if (options_->sum_over_ranks) options_->sum_over_ranks(sums);
  }

  const FusedOptions* options_;
  at::Tensor moments_;
  at::Tensor gradient_sums_;
  std::vector<NormView> views_;
};

}  // namespace ddpbench
