#include "engine/data/feed/decoders.hpp"

#include "engine/data/loader/decode_plan.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

#if DDPBENCH_CUDA
#include "engine/data/feed/cuda_jpeg.hpp"
#endif

namespace ddpbench {

void require_decoder(const Config& config, const Device& device) {
  if (config.decoder != DecoderKind::gpu || !config.uses_loader()) return;
  if (!device.gpu()) {
    throw UnsupportedError("decoder gpu needs a GPU; on a CPU use --decoder fast");
  }
#if DDPBENCH_CUDA
  require_nvjpeg();
#endif
}

LoaderOptions loader_options(const Config& config, int workers, int rank, int world_size) {
  const bool fast = config.decoder != DecoderKind::reference;
  return {.batch_size = config.batch_size.value(),
          .image_size = config.image_size,
          .workers = workers,
          .rank = rank,
          .world_size = world_size,
          .seed = config.seed,
          .fast = fast,
          .channels_last = fast && config.channels_last};
}

std::int64_t decoder_gpu_bytes(const Config& config) {
  // On an H100 either back end takes less than this for ImageNet's files.
  constexpr std::size_t kNvjpegBytes = 640 * kMiB;
  if (config.decoder == DecoderKind::reference) return 0;
  const int count = config.batch_size.value();
  std::size_t bytes = Image::kChannels * count * config.image_size * config.image_size;
  if (config.decoder == DecoderKind::gpu) bytes += kNvjpegBytes + decode_area_bytes(count);
  return static_cast<std::int64_t>(bytes);
}

#if !DDPBENCH_CUDA
GpuSink make_gpu_sink(const Config& /*config*/, const Device& /*device*/) {
  throw UnsupportedError("this build has no GPU code");
}
#endif

}  // namespace ddpbench
