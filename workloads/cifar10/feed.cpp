#include "workloads/cifar10/feed.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include "engine/data/transforms/random.hpp"
#include "workloads/cifar10/constants.hpp"

namespace ddpbench {
namespace {

constexpr int kPadding = 4;

at::Tensor by_channel(std::initializer_list<float> values, c10::Device device) {
  return at::tensor(at::ArrayRef<float>(values)).view({3, 1, 1}).to(device);
}

at::Tensor window(const at::Tensor& padded, int top, int left) {
  return padded.narrow(2, top, kCifarSide).narrow(3, left, kCifarSide);
}

at::Tensor view_of(const Bytes& bytes) {
  return at::from_blob(const_cast<std::uint8_t*>(bytes.data()), {std::ssize(bytes)}, at::kByte);
}

}  // namespace

at::Tensor cifar_pixels(const CifarImages& images) {
  return view_of(images.pixels).view({-1, 3, kCifarSide, kCifarSide});
}

Batch cifar_tensors(const CifarImages& images, c10::Device device) {
  return {cifar_pixels(images).to(device, at::kByte, false, /*copy=*/true),
          view_of(images.labels).to(device, at::kLong)};
}

CifarNormaliser::CifarNormaliser(c10::Device device)
    : mean_(by_channel({125.31F, 122.95F, 113.87F}, device)),
      deviation_(by_channel({62.99F, 62.09F, 66.70F}, device)) {}

CifarFeed::CifarFeed(const CifarImages& images, const Config& config, int rank, c10::Device device)
    : config_(config), rank_(rank), padded_(cifar_tensors(images, device)), normalise_(device) {
  padded_.images = at::reflection_pad2d(padded_.images, {kPadding, kPadding, kPadding, kPadding});
}

Batch CifarFeed::next() {
  const std::int64_t size = padded_.labels.size(0);
  const std::int64_t batch = config_.batch_size.value();
  const std::int64_t of_all_ranks = batch * config_.world_size;
  const std::int64_t per_epoch = size / (of_all_ranks * config_.accumulate) * config_.accumulate;
  Random random({config_.seed, static_cast<std::uint64_t>(taken_)});
  const std::int64_t number = taken_++ % per_epoch;
  const int top = random.below(2 * kPadding);
  const int left = random.below(2 * kPadding);
  if (number == 0) {
    order_ = at::randperm(size, at::detail::createCPUGenerator(random.bits()), at::kLong)
                 .to(padded_.labels.device());
  }
  const std::int64_t first = number * of_all_ranks + rank_ * batch;
  const at::Tensor chosen = order_.narrow(0, first, batch);
  const at::Tensor pixels = window(padded_.images, top, left).index({chosen});
  if (first < size / 2) {
    const at::Tensor mirrored = pixels.slice(0, 0, size / 2 - first);
    mirrored.copy_(mirrored.flip(3));
  }
  return {normalise_(pixels), padded_.labels.index({chosen})};
}

}  // namespace ddpbench
