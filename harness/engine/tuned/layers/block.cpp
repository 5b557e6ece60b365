#include "engine/tuned/layers/block.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

Tensor subsample(const Tensor& x, int stride) {
  if (stride == 1) return x;
  // As 16-byte values, ATen copies a vec8 at a time.
  const Tensor wide = x.view(at::kComplexDouble);
  return wide.slice(1, 0, {}, stride).slice(2, 0, {}, stride).contiguous().view(x.scalar_type());
}

}  // namespace

FusedBlock::FusedBlock(FusedContext& context, const std::string& name, int stride)
    : context_(&context), stride_(stride) {
  const bool bottleneck = context.tensors.contains(name + ".conv3.weight");
  const auto make_step = [&](const std::string& conv, std::int64_t conv_stride, bool foldable) {
    Step step{FusedConv(context, name + conv, conv_stride)};
    if (foldable) step.fold.emplace(context, name + conv);
    return step;
  };
  inner_.push_back(
      {make_step(".conv1", bottleneck ? 1 : stride, false), NormSet(context, {name + ".bn1"})});
  if (bottleneck) {
    inner_.push_back({make_step(".conv2", stride, false), NormSet(context, {name + ".bn2"})});
  }
  last_ = make_step(bottleneck ? ".conv3" : ".conv2", 1, bottleneck);
  std::vector<std::string> norms = {name + (bottleneck ? ".bn3" : ".bn2")};
  if (context.tensors.contains(name + ".downsample.0.weight")) {
    downsample_ = make_step(".downsample.0", 1, bottleneck);
    norms.push_back(name + ".downsample.1");
  }
  end_norms_.emplace(context, norms);
  channels_ = context.tensors.at(norms[0] + ".weight").numel();
  dy_sums_ = context.take_sums(channels_);
}

OutputGate FusedBlock::gate() const {
  return {address_of<std::uint8_t>(mask_), folded_ ? address_of<double>(dy_sums_) : nullptr};
}

void FusedBlock::measure_end(Step& step, const Tensor& input, std::size_t layer) {
  step.input = input;
  if (folded_) return step.fold->measure(end_norms_->view(input, layer));
  step.output = step.conv.forward(input);
  end_norms_->measure(step.output, layer);
}

Tensor FusedBlock::forward(const Tensor& input) {
  const std::int64_t side = (input.size(1) + stride_ - 1) / stride_;
  folded_ = last_->fold && context_->has_product() &&
            input.size(0) * side * side >= context_->options.fold_from_pixels &&
            last_->conv.matrix().size(1) <= kDeepestProduct;
  if (downsample_) {
    context_->backend->aside([this, input] {
      measure_end(*downsample_,
                  folded_ ? downsample_->fold->take(input, stride_) : subsample(input, stride_), 1);
    });
  }
  Tensor x = input;
  for (Inner& inner : inner_) {
    inner.step.input = x;
    inner.step.output = inner.step.conv.forward(x);
    inner.norm.measure(inner.step.output);
    inner.norm.share_moments();
    const Tensor& y = inner.step.output;
    if (folded_ && &inner == &inner_.back()) {
      x = last_->fold->take(y, 1, inner.norm.view(y));
    } else {
      x = at::empty_like(y);
      launch_normalize(inner.norm.forward_of(y, x));
    }
  }
  measure_end(*last_, x, 0);
  context_->backend->join();
  end_norms_->share_moments();
  return end_forward(input);
}

Tensor FusedBlock::end_forward(const Tensor& input) {
  Tensor out = empty_with_channels(last_->input, channels_);
  mask_ = empty_mask(out);
  if (folded_) {
    launch_product({.shape = pixels_of(out),
                    .first = last_->fold->term(),
                    .second = downsample_ ? downsample_->fold->term() : ProductTerm{},
                    .addend = {downsample_ ? nullptr : input.data_ptr()},
                    .out = out.data_ptr(),
                    .relu_mask = address_of<std::uint8_t>(mask_)});
    return out;
  }
  NormalizeArguments arguments = end_norms_->forward_of(last_->output, out);
  arguments.addend = address_of(downsample_ ? downsample_->output : input);
  if (downsample_) arguments.addend_norm = end_norms_->view(out, 1);
  arguments.mask = address_of<std::uint8_t>(mask_);
  launch_normalize(arguments);
  return out;
}

void FusedBlock::merge(const BlockGradient& gradient) {
  const Tensor& dy = gradient.main;
  NormGradientArguments arguments = {.shape = pixels_of(dy), .dy = dy.data_ptr()};
  arguments.norm.gradient_sums = address_of<double>(dy_sums_);
  if (!folded_) arguments = end_norms_->backward_of(dy, last_->output);
  launch_merge_gradient(arguments, gradient.second(), address_of<std::uint8_t>(mask_));
}

void FusedBlock::measure_end_gradient(Step& step, const Tensor& dy, std::size_t layer) {
  if (folded_) return step.fold->measure_gradient(dy, address_of<double>(dy_sums_));
  launch_gradient_sums(end_norms_->backward_of(dy, step.output, layer));
}

Tensor FusedBlock::end_backward(Step& step, const Tensor& dy, std::size_t layer) {
  if (folded_) return step.fold->backward(dy);
  // The convolution's output has no further reader, so its gradient takes its place.
  launch_input_gradient(end_norms_->backward_of(dy, step.output, layer), step.output.data_ptr());
  step.conv.weight_gradient(step.output, step.input);
  return step.conv.input_gradient(step.output, step.input);
}

void FusedBlock::inner_backward(Inner& inner, const Tensor& dy) {
  NormGradientArguments arguments = inner.norm.backward_of(dy, inner.step.output);
  arguments.relu = true;
  launch_gradient_sums(arguments);
  inner.norm.share_gradient_sums();
  launch_input_gradient(arguments, dy.data_ptr());
}

BlockGradient FusedBlock::first_backward(const Tensor& dy, const Tensor& bypass, OutputGate below) {
  const Step& step = inner_.front().step;
  step.conv.weight_gradient(dy, step.input);
  BlockGradient out = {.addend = bypass, .addend_stride = stride_};
  if (!step.conv.pointwise() || !context_->has_product() || below.mask == nullptr ||
      dy.size(3) > kDeepestProduct) {
    out.main = step.conv.input_gradient(dy, step.input);
    return out;
  }
  const Tensor transposed = step.conv.matrix().t().contiguous();
  const Tensor dx = at::empty_like(step.input);
  launch_product({.shape = pixels_of(dx),
                  .first = {dy.data_ptr(), transposed.data_ptr(), static_cast<int>(dy.size(3))},
                  .addend = out.second(),
                  .out = dx.data_ptr(),
                  .gate = below.mask,
                  .out_sums = below.gradient_sums});
  return {.main = dx, .merged = true};
}

BlockGradient FusedBlock::backward(const BlockGradient& gradient, OutputGate below) {
  FusedBackend& backend = *context_->backend;
  const Tensor& dy = gradient.main;
  if (!gradient.merged) merge(gradient);
  if (downsample_) backend.aside([this, dy] { measure_end_gradient(*downsample_, dy, 1); });
  if (gradient.merged || folded_) measure_end_gradient(*last_, dy, 0);
  backend.join();
  end_norms_->share_gradient_sums();

  Tensor bypass = dy;
  if (downsample_)
    backend.aside([this, dy, &bypass] { bypass = end_backward(*downsample_, dy, 1); });
  Tensor dx = end_backward(*last_, dy, 0);
  if (inner_.size() > 1) {
    const Step& step = inner_.back().step;
    inner_backward(inner_.back(), dx);
    step.conv.weight_gradient(dx, step.input);
    dx = step.conv.input_gradient(dx, step.input);
  }
  inner_backward(inner_.front(), dx);
  if (downsample_) backend.join();
  BlockGradient out = first_backward(dx, bypass, below);
  backend.join();

  for (Inner& inner : inner_) inner.step.input = inner.step.output = Tensor();
  last_->input = last_->output = mask_ = Tensor();
  if (downsample_) downsample_->input = downsample_->output = Tensor();
  return out;
}

}  // namespace ddpbench
