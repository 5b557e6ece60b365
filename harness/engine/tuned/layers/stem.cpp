#include "engine/tuned/layers/stem.hpp"

namespace ddpbench {

using at::Tensor;

FusedStem::FusedStem(FusedContext& context)
    : context_(&context), norm_(context, {"bn1"}), weight_(context.tensors.at("conv1.weight")) {
  packed_weight_ = at::zeros({weight_.size(0), kPackedChannels, weight_.size(2), weight_.size(3)},
                             context.rounded.options())
                       .contiguous(at::MemoryFormat::ChannelsLast);
  packed_gradient_ = at::empty_like(packed_weight_);
  conv_.emplace(*context.backend, packed_weight_, packed_gradient_, /*stride=*/2);
}

void FusedStem::take(const Tensor& images) {
  TORCH_CHECK(images.element_size() <= 4 && images.is_floating_point() && images.size(1) == 3 &&
                  images.size(2) == images.size(3),
              "the fused layers take square RGB images of 16 or 32 bits");
  if (!packed_images_.defined()) {
    const std::int64_t side = images.size(2);
    packed_images_ =
        at::empty({images.size(0), side, side, kPackedChannels}, packed_weight_.options());
  }
  launch_pack_images(image_view_of(images), pixels_of(packed_images_), packed_images_.data_ptr());
}

Tensor FusedStem::forward() {
  packed_weight_.narrow(1, 0, 3).copy_(weight_);
  output_ = conv_->forward(packed_images_);
  norm_.measure(output_);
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
  launch_unpool_gradient(norm_.backward_of(gradient.main, output_), choice(), output_.data_ptr());
  conv_->weight_gradient(output_, packed_images_);
  context_->backend->join();
  weight_.grad().copy_(packed_gradient_.narrow(1, 0, 3));
  output_ = mask_ = chosen_ = places_ = Tensor();
}

}  // namespace ddpbench
