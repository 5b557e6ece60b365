#include "engine/tuned/layers/stem.hpp"

namespace ddpbench {

using at::Tensor;

namespace {

/// The part of packed weights that is no padding, in the shape that PyTorch gives weights.
Tensor unpadded(const Tensor& packed) {
  return packed.narrow(2, 0, kStemRows).narrow(3, 0, 3).permute({0, 3, 1, 2});
}

}  // namespace

FusedStem::FusedStem(FusedContext& context)
    : norm_(context, {"bn1"}),
      weight_(context.tensors.at("conv1.weight")),
      packed_weight_(at::zeros({kStemChannels, kStemRows, kStemColumns, kPackedChannels},
                               context.rounded.options())) {}

void FusedStem::take(const Tensor& images) {
  TORCH_CHECK(images.element_size() <= 4 && images.is_floating_point() && images.size(1) == 3 &&
                  images.size(2) == images.size(3),
              "the fused layers take square RGB images of 16 or 32 bits");
  const int side = static_cast<int>(images.size(2));
  if (!packed_images_.defined()) {
    side_ = (side + 1) / 2;
    packed_images_ =
        at::zeros({images.size(0), packed_side(side), packed_side(side), kPackedChannels},
                  packed_weight_.options());
  }
  launch_pack_images(image_view_of(images), half_type_of(packed_images_),
                     packed_images_.data_ptr());
}

Tensor FusedStem::forward() {
  unpadded(packed_weight_).copy_(weight_);
  output_ =
      at::empty({packed_images_.size(0), side_, side_, kStemChannels}, packed_weight_.options());
  launch_stem(pixels_of(output_), packed_images_.data_ptr(), packed_weight_.data_ptr(),
              output_.data_ptr(), norm_.moments());
  norm_.share_moments();

  const std::int64_t side = (output_.size(1) + 1) / 2;
  Tensor out = at::empty({output_.size(0), side, side, output_.size(3)}, output_.options());
  mask_ = empty_mask(out);
  chosen_ = at::empty_like(out);
  places_ = at::empty_like(out, at::kByte);
  NormalizeArguments arguments = norm_.forward_of(output_, out);
  arguments.mask = address_of<std::uint8_t>(mask_);
  launch_normalize_pool(arguments, choice());
  return out;
}

void FusedStem::backward(const BlockGradient& gradient) {
  // Only the chosen values have a gradient, so the sums need a quarter of the pixels.
  NormGradientArguments pooled = norm_.backward_of(gradient.main, chosen_);
  pooled.norm = norm_.view(output_);
  if (gradient.merged) {
    launch_gradient_sums(pooled);
  } else {
    launch_merge_gradient(pooled, gradient.second(), address_of<std::uint8_t>(mask_));
  }
  norm_.share_gradient_sums();
  const Tensor parts = at::empty({stem_gradient_parts(pixels_of(output_)), kStemChannels, kStemRows,
                                  kStemColumns, kPackedChannels},
                                 weight_.options());
  launch_stem_gradient(norm_.backward_of(gradient.main, output_), choice(),
                       packed_images_.data_ptr(), address_of<float>(parts));
  weight_.grad().copy_(unpadded(parts.sum(0)));
  output_ = mask_ = chosen_ = places_ = Tensor();
}

}  // namespace ddpbench
