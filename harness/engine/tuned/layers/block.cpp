#include "engine/tuned/layers/block.hpp"

#include "engine/tuned/layers/products.hpp"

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
    const Tensor matrix = inner_.front().step.conv.matrix();
    if (matrix.size(0) <= kDeepestProduct) transposed_ = context.dense_copy(matrix.t());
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
  if (!folded_) return {address_of<std::uint8_t>(mask_)};
  return {address_of<std::uint8_t>(mask_), address_of<double>(dy_sums_), partners()};
}

ProductExtras FusedBlock::partners() const {
  return {
      .partners = {last_->fold->partner(), downsample_ ? downsample_->fold->partner() : Partner{}}};
}

void FusedBlock::measure_end(Step& step, const Tensor& input, std::size_t layer) {
  step.input = input;
  if (folded_) return step.fold->measure(end_norms_->view(input, layer));
  step.output = step.conv.forward(input, end_norms_->moments(layer));
}

Tensor FusedBlock::forward(const Tensor& input, FusedBlock* above) {
  const std::int64_t side = (input.size(1) + stride_ - 1) / stride_;
  folded_ = last_->fold && input.size(0) * side * side >= context_->options.fold_from_pixels &&
            last_->conv.matrix().size(1) <= kDeepestProduct;
  if (downsample_) {
    context_->backend->aside([this, input] {
      measure_end(*downsample_,
                  folded_ ? downsample_->fold->take(input, stride_) : subsample(input, stride_), 1);
    });
  }
  Inner& first = inner_.front();
  first.step.input = input;
  if (!std::exchange(begun_, false)) {
    first.step.output = first.step.conv.forward(input, first.norm.moments());
  }
  first.norm.share_moments();
  if (inner_.size() > 1) middle_forward();
  const Inner& inner = inner_.back();
  const Tensor& y = inner.step.output;
  measure_end(*last_, folded_ ? last_->fold->take(y, 1, inner.norm.view(y)) : inner.normalized(),
              0);
  context_->backend->join();
  end_norms_->share_moments();
  return end_forward(input, above);
}

void FusedBlock::middle_forward() {
  const Inner& first = inner_.front();
  auto& [step, norm] = inner_.back();
  const Tensor& y = first.step.output;
  if (step.conv.has_own_kernel(y)) {
    const Tensor weights = step.conv.packed_weights(/*backward=*/false);
    step.input = at::empty_like(y);
    step.output = at::empty_like(y);
    launch_convolution({pixels_of(y), y.data_ptr(), step.input.data_ptr(), weights.data_ptr(),
                        step.output.data_ptr(), first.norm.view(y), norm.view(y)});
  } else {
    step.input = first.normalized();
    step.output = step.conv.forward(step.input, norm.moments());
  }
  norm.share_moments();
}

NextProduct FusedBlock::begin_with(const Tensor& input) {
  auto& [step, norm] = inner_.front();
  begun_ = true;
  step.output = empty_with_channels(input, step.conv.matrix().size(0));
  return {step.conv.matrix().data_ptr(), pixels_of(step.output).channels, step.output.data_ptr(),
          norm.moments()};
}

Tensor FusedBlock::end_forward(const Tensor& input, FusedBlock* above) {
  Tensor out = empty_with_channels(last_->input, channels_);
  mask_ = empty_mask(out);
  if (folded_) {
    multiply(*context_,
             {.shape = pixels_of(out),
              .first = last_->fold->term(),
              .second = downsample_ ? downsample_->fold->term() : ProductTerm{},
              .addend = {downsample_ ? nullptr : input.data_ptr()},
              .out = out.data_ptr(),
              .relu_mask = address_of<std::uint8_t>(mask_),
              .extras = {.next = above != nullptr ? above->begin_with(out) : NextProduct{}}});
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

void FusedBlock::measure_end_gradients(const BlockGradient& gradient) {
  const Tensor& dy = gradient.main;
  if (folded_ && !gradient.merged) take_extras(*context_, dy, partners());
  const auto measure = [this, dy](Step& step, std::size_t layer) {
    if (folded_) return step.fold->measure_gradient(address_of<double>(dy_sums_));
    launch_gradient_sums(end_norms_->backward_of(dy, step.output, layer));
  };
  if (downsample_) context_->backend->aside([this, measure] { measure(*downsample_, 1); });
  // Otherwise `merge` has made the sums.
  if (gradient.merged || folded_) measure(*last_, 0);
  context_->backend->join();
  end_norms_->share_gradient_sums();
}

Tensor FusedBlock::end_backward(Step& step, const Tensor& dy, std::size_t layer,
                                const ProductExtras& extras) {
  if (folded_) return step.fold->backward(dy, extras);
  // The convolution's output has no further reader, so its gradient takes its place.
  launch_input_gradient(end_norms_->backward_of(dy, step.output, layer), step.output.data_ptr());
  step.conv.weight_gradient(step.output, step.input);
  return step.conv.input_gradient(step.output, step.input, extras);
}

void FusedBlock::inner_backward(Inner& inner, const Tensor& dy) {
  NormGradientArguments arguments = inner.norm.backward_of(dy, inner.step.output);
  arguments.relu = true;
  inner.norm.share_gradient_sums();
  launch_input_gradient(arguments, dy.data_ptr());
}

Tensor FusedBlock::middle_backward(const Tensor& dy) {
  const Inner& first = inner_.front();
  const auto& [step, norm] = inner_.back();
  if (!step.conv.has_own_kernel(step.input)) {
    inner_backward(inner_.back(), dy);
    step.conv.weight_gradient(dy, step.input);
    return step.conv.input_gradient(dy, step.input, first.gradient_extras());
  }
  const Tensor weights = step.conv.packed_weights(/*backward=*/true);
  const Tensor through_norm = at::empty_like(dy);
  Tensor dx = at::empty_like(dy);
  norm.share_gradient_sums();
  launch_convolution_gradient(
      {pixels_of(dy), dy.data_ptr(), through_norm.data_ptr(), weights.data_ptr(), dx.data_ptr(),
       first.norm.view(dy), norm.view(dy), first.step.output.data_ptr(), step.output.data_ptr()});
  step.conv.weight_gradient(through_norm, step.input);
  return dx;
}

BlockGradient FusedBlock::first_backward(const Tensor& dy, const Tensor& bypass, OutputGate below) {
  const Step& step = inner_.front().step;
  step.conv.weight_gradient(dy, step.input);
  BlockGradient out = {.addend = bypass, .addend_stride = stride_};
  if (!transposed_.defined() || below.mask == nullptr) {
    out.main = step.conv.input_gradient(dy, step.input);
    return out;
  }
  const Tensor dx = at::empty_like(step.input);
  multiply(*context_,
           {.shape = pixels_of(dx),
            .first = {dy.data_ptr(), transposed_.data_ptr(), static_cast<int>(dy.size(3))},
            .addend = out.second(),
            .out = dx.data_ptr(),
            .gate = below.mask,
            .out_sums = below.gradient_sums,
            .extras = below.extras});
  return {.main = dx, .merged = true};
}

BlockGradient FusedBlock::backward(const BlockGradient& gradient, OutputGate below) {
  FusedBackend& backend = *context_->backend;
  const Tensor& dy = gradient.main;
  if (!gradient.merged) merge(gradient);
  measure_end_gradients(gradient);

  Tensor bypass = dy;
  if (downsample_)
    backend.aside([this, dy, &bypass] { bypass = end_backward(*downsample_, dy, 1); });
  Tensor dx = end_backward(*last_, dy, 0, inner_.back().gradient_extras());
  if (inner_.size() > 1) dx = middle_backward(dx);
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
