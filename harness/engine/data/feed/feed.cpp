#include "engine/data/feed/feed.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include "engine/data/feed/decoders.hpp"
#include "engine/runtime/precision.hpp"

namespace ddpbench {
namespace {

class SyntheticFeed final : public Feed {
 public:
  explicit SyntheticFeed(Batch batch) : batch_(std::move(batch)) {}
  Batch next() override { return batch_; }

 private:
  Batch batch_;
};

/// On a CPU the model reads the loader's buffers themselves.
class HostFeed final : public Feed {
 public:
  HostFeed(std::vector<Batch> batches, std::shared_ptr<const DataSet> images,
           const LoaderOptions& options)
      : batches_(std::move(batches)), loader_(std::move(images), options, buffers_of(batches_)) {}

  Batch next() override {
    if (in_use_) loader_.release(*in_use_);
    in_use_ = loader_.next();
    return batches_[in_use_.value()];
  }
  std::vector<CorruptImage> corrupt() const override { return loader_.corrupt(); }
  LoaderTimes loader_times() const override { return loader_.times(); }

 private:
  std::vector<Batch> batches_;
  Loader loader_;
  std::optional<std::size_t> in_use_;
};

}  // namespace

Batch empty_batch(const Config& config, c10::TensorOptions options) {
  const std::int64_t count = config.batch_size.value();
  return {at::empty({count, 3, config.image_size, config.image_size}, options.dtype(at::kFloat)),
          at::empty({count}, options.dtype(at::kLong))};
}

Batch empty_loader_batch(const Config& config, c10::Device device) {
  if (config.decoder == DecoderKind::reference) return empty_batch(config, device);
  at::ScalarType type = at::kFloat;
  if (config.fused_layers() && device.is_cuda()) {
    type = config.precision == Precision::bf16 ? at::kBFloat16 : at::kHalf;
  }
  const std::int64_t count = config.batch_size.value();
  return {at::empty(
              {count, 3, config.image_size, config.image_size}, at::device(device).dtype(type),
              config.channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous),
          at::empty({count}, at::device(device).dtype(at::kLong))};
}

std::vector<BatchBuffer> buffers_of(const std::vector<Batch>& batches) {
  std::vector<BatchBuffer> buffers;
  buffers.reserve(batches.size());
  for (const Batch& batch : batches) {
    buffers.push_back({batch.images.data_ptr<float>(), batch.labels.data_ptr<std::int64_t>()});
  }
  return buffers;
}

std::unique_ptr<Feed> make_repeating_feed(Batch batch) {
  return std::make_unique<SyntheticFeed>(std::move(batch));
}

std::unique_ptr<Feed> make_synthetic_feed(const Config& config, std::int64_t classes, int rank,
                                          const Device& device) {
  const c10::Device where = device.torch_device();
  at::Generator random = at::globalContext().defaultGenerator(where).clone();
  random.set_current_seed(config.seed + 1 + static_cast<std::uint64_t>(rank));
  const Batch batch = empty_batch(config, where);
  return make_repeating_feed({as_input(batch.images.normal_(0, 1, random), config),
                              batch.labels.random_(classes, random)});
}

std::unique_ptr<Feed> make_loader_feed(const Config& config, std::shared_ptr<const DataSet> images,
                                       int workers, int rank, const Device& device) {
  require_decoder(config, device);
  const LoaderOptions options = loader_options(config, workers, rank, config.world_size);
#if DDPBENCH_CUDA
  if (device.gpu()) return make_cuda_feed(config, std::move(images), options, device);
#endif
  std::vector<Batch> batches(kHostBatches);
  for (Batch& batch : batches) batch = empty_loader_batch(config, at::kCPU);
  return std::make_unique<HostFeed>(std::move(batches), std::move(images), options);
}

}  // namespace ddpbench
