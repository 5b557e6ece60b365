#include "engine/tuned/layers/convolution.hpp"

#include "engine/tuned/layers/flat.hpp"
#include "engine/tuned/layers/products.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

Tensor for_aten(const Tensor& x) { return x.permute({0, 3, 1, 2}); }
Tensor from_aten(const Tensor& x) { return x.permute({0, 2, 3, 1}).contiguous(); }

}  // namespace

FusedConv::FusedConv(const FusedContext& context, const std::string& name, std::int64_t stride)
    : context_(&context),
      weight_(same_part(context.rounded, context.tensors.at(name + ".weight"))),
      gradient_(context.tensors.at(name + ".weight").grad()),
      stride_(stride) {}

Tensor FusedConv::forward(const Tensor& x, double* moments) const {
  if (!pointwise()) {
    Tensor out = from_aten(at::conv2d(for_aten(x), weight_, {}, stride_, padding()));
    launch_moments(pixels_of(out), out.data_ptr(), moments);
    return out;
  }
  Tensor out = empty_with_channels(x, weight_.size(0));
  multiply(*context_, {.shape = pixels_of(out),
                       .first = {x.data_ptr(), weight_.data_ptr(), pixels_of(x).channels},
                       .out = out.data_ptr(),
                       .extras = {.moments = moments}});
  return out;
}

Tensor FusedConv::library_gradient(const Tensor& dy, const Tensor& x, bool of_input) const {
  auto gradients = at::convolution_backward(
      for_aten(dy), for_aten(x), weight_, std::nullopt, {stride_, stride_}, {padding(), padding()},
      {1, 1}, /*transposed=*/false, {0, 0}, /*groups=*/1, {of_input, !of_input, false});
  return of_input ? std::get<0>(gradients) : std::get<1>(gradients);
}

Tensor FusedConv::input_gradient(const Tensor& dy, const Tensor& x,
                                 const ProductExtras& extras) const {
  Tensor dx = pointwise() ? at::mm(as_matrix(dy), matrix()).view(x.sizes())
                          : from_aten(library_gradient(dy, x, true));
  take_extras(*context_, dx, extras);
  return dx;
}

bool FusedConv::has_own_kernel(const Tensor& x) const {
  return !pointwise() && stride_ == 1 && x.size(1) >= context_->options.convolve_from_side &&
         has_convolution(pixels_of(x), context_->gpu());
}

Tensor FusedConv::packed_weights(bool backward) const {
  return from_aten(backward ? weight_.transpose(0, 1) : weight_);
}

void FusedConv::weight_gradient(const Tensor& dy, const Tensor& x) const {
  context_->backend->aside([this, dy, x] {
    if (pointwise()) {
      context_->backend->sum_outer_products(as_matrix(dy), as_matrix(x), gradient_.flatten(1));
    } else {
      gradient_.copy_(library_gradient(dy, x, false));
    }
  });
}

FoldedConv::FoldedConv(FusedContext& context, const std::string& name)
    : context_(&context),
      weight_(context.tensors.at(name + ".weight").detach().flatten(1)),
      gradient_(context.tensors.at(name + ".weight").grad().flatten(1)),
      input_sums_(context.take_sums(2 * weight_.size(1))) {}

void FoldedConv::allocate(const Tensor& input) {
  const std::int64_t outputs = weight_.size(0);
  const std::int64_t inputs = weight_.size(1);
  const auto buffer = [&](std::int64_t size, at::ScalarType type) {
    return buffers_.emplace_back(at::empty({size}, weight_.options().dtype(type)));
  };
  const at::ScalarType half = input.scalar_type();
  pivot_ = at::empty({inputs}, weight_.options());
  square_ = at::empty({inputs, inputs}, weight_.options());
  scatter_ = at::empty_like(weight_);
  weighted_ = at::empty_like(weight_);
  view_ = {.type = half_type_of(input),
           .inputs = static_cast<int>(inputs),
           .outputs = static_cast<int>(outputs),
           .weight = address_of<float>(weight_),
           .pivot = address_of<float>(pivot_),
           .input_sums = address_of<double>(input_sums_),
           .gram = address_of<float>(square_),
           .scatter = address_of<float>(scatter_),
           .local_mean = address_of<double>(buffer(outputs, at::kDouble)),
           .scaled = address_of(buffer(outputs * inputs, half)),
           .scaled_transposed = address_of(buffer(outputs * inputs, half)),
           .bias = address_of<float>(buffer(outputs, at::kFloat))};
  gradient_view_ = {.weight_gradient = address_of<float>(gradient_),
                    .weighted = address_of<float>(weighted_),
                    .mean_gradient = address_of<float>(buffer(outputs, at::kFloat)),
                    .feedback = address_of<float>(square_),
                    .rounded_feedback = address_of(buffer(inputs * inputs, half)),
                    .input_bias = address_of<float>(buffer(inputs, at::kFloat))};
}

const Tensor& FoldedConv::take(const Tensor& x, int stride, const NormView& norm) {
  if (buffers_.empty()) allocate(x);
  const std::int64_t side = (x.size(1) + stride - 1) / stride;
  input_ = at::empty({x.size(0), side, side, x.size(3)}, x.options());
  const int count = gram_parts(pixels_of(input_));
  const Tensor parts =
      count > 0 ? at::empty({count, view_.inputs, view_.inputs}, weight_.options()) : Tensor();
  launch_centre({.shape = pixels_of(input_),
                 .x = x.data_ptr(),
                 .x_side = pixels_of(x).side,
                 .stride = stride,
                 .norm = norm,
                 .out = input_.data_ptr(),
                 .pivot = address_of<float>(pivot_),
                 .moments = address_of<double>(input_sums_),
                 .gram_parts = address_of<float>(parts)});
  if (count > 0) {
    add_parts(parts, square_);
  } else {
    context_->backend->sum_outer_products(as_matrix(input_), as_matrix(input_), square_);
  }
  return input_;
}

void FoldedConv::measure(const NormView& norm) {
  view_.rows = pixels_of(input_).rows;
  view_.norm = norm;
  at::mm_out(scatter_, weight_, square_);
  launch_fold_moments(view_);
}

ProductTerm FoldedConv::term() {
  launch_fold_weights(view_);
  return {input_.data_ptr(), view_.scaled, view_.inputs, view_.bias};
}

Partner FoldedConv::partner() const {
  return {input_.data_ptr(), view_.inputs, address_of<float>(gradient_)};
}

void FoldedConv::measure_gradient(const double* dy_sums) {
  gradient_view_.dy_sums = dy_sums;
  launch_fold_gradient_sums(view_, gradient_view_);
}

Tensor FoldedConv::backward(const Tensor& dy, const ProductExtras& extras) {
  const Tensor input = std::exchange(input_, {});
  launch_fold_weight_gradient(view_, gradient_view_);
  at::mm_out(square_, weighted_.t(), weight_);
  launch_fold_feedback(view_, gradient_view_);
  Tensor out = at::empty_like(input);
  multiply(*context_, {.shape = pixels_of(out),
                       .first = {input.data_ptr(), gradient_view_.rounded_feedback, view_.inputs,
                                 gradient_view_.input_bias},
                       .first_scale = 1 / kFeedbackScale,
                       .second = {dy.data_ptr(), view_.scaled_transposed, view_.outputs},
                       .out = out.data_ptr(),
                       .extras = extras});
  return out;
}

}  // namespace ddpbench
