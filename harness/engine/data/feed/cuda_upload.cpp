#include "engine/data/feed/cuda_upload.hpp"

#include <array>

#include "engine/data/feed/cuda_jpeg.hpp"
#include "engine/data/feed/cuda_memory.hpp"
#include "engine/data/feed/queue_depth.hpp"
#include "engine/data/loader/timed.hpp"
#include "engine/runtime/cuda_handles.hpp"

namespace ddpbench {
namespace {

std::size_t values_per_image(const Config& config) {
  return Image::kChannels * config.image_size * config.image_size;
}

template <class Value>
void copy_to_gpu(Value* to, const Value* from, std::size_t count, cudaStream_t stream) {
  C10_CUDA_CHECK(cudaMemcpyAsync(to, from, count * sizeof(Value), cudaMemcpyHostToDevice, stream));
}

/// The stream has high priority. Otherwise each of its short kernels would wait for a whole
/// training kernel to finish.
CudaStream make_urgent_stream() {
  int least = 0;
  int greatest = 0;
  C10_CUDA_CHECK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  cudaStream_t stream = nullptr;
  C10_CUDA_CHECK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest));
  return CudaStream(stream);
}

/// Only copies: the workers have already made the finished floats.
class FloatUpload final : public Upload {
 public:
  explicit FloatUpload(const Config& config) : image_values_(values_per_image(config)) {
    const std::size_t count = config.batch_size.value();
    for (Slot& slot : slots_) {
      slot = {pinned_array<float>(count * image_values_), pinned_array<std::int64_t>(count)};
    }
  }

  std::vector<BatchBuffer> slots() override {
    std::vector<BatchBuffer> buffers;
    for (const Slot& slot : slots_) buffers.push_back({slot.images.get(), slot.labels.get()});
    return buffers;
  }

  cudaStream_t stream() const override { return stream_.get(); }

  bool send(Loader& loader, std::size_t slot, const UploadTarget& target) override {
    if (!target.claim()) return false;
    copy_to_gpu(static_cast<float*>(target.images.values), slots_.at(slot).images.get(),
                loader.batch_size() * image_values_, stream());
    copy_to_gpu(target.labels, slots_.at(slot).labels.get(), loader.batch_size(), stream());
    return true;
  }

 private:
  struct Slot {
    PinnedArray<float> images;
    PinnedArray<std::int64_t> labels;
  };

  const std::size_t image_values_;
  std::array<Slot, kHostBatches> slots_;
  CudaStream stream_ = make_stream();
};

/// The workers leave resized crops as bytes, or files for the GPU to decode. Training may still be
/// reading the target batch, so we do as much work as we can before we claim it.
class StagedUpload final : public Upload {
 public:
  explicit StagedUpload(const Config& config)
      : size_(config.image_size), image_bytes_(values_per_image(config)) {
    const std::size_t count = config.batch_size.value();
    for (Slot& slot : slots_) {
      slot = {pinned_array<std::uint8_t>(count * image_bytes_), pinned_array<std::int64_t>(count),
              std::vector<StagedImage>(count)};
    }
    host_jobs_ = pinned_array<SampleJob>(count);
    jobs_ = device_array<SampleJob>(count, stream_.get());
    pixels_ = device_array<std::uint8_t>(count * image_bytes_, stream_.get());
    if (config.decoder != DecoderKind::gpu) return;
    decoder_ = make_gpu_jpeg_decoder(stream_.get());
    area_bytes_ = decode_area_bytes(config.batch_size.value());
    area_ = device_array<std::uint8_t>(area_bytes_, stream_.get());
  }
  ~StagedUpload() override { cudaStreamSynchronize(stream_.get()); }
  StagedUpload(const StagedUpload&) = delete;
  StagedUpload& operator=(const StagedUpload&) = delete;

  std::vector<BatchBuffer> slots() override {
    std::vector<BatchBuffer> buffers;
    for (Slot& slot : slots_) {
      buffers.push_back({nullptr, slot.labels.get(), slot.pixels.get(), slot.staged.data()});
    }
    return buffers;
  }

  GpuFilter filter() override {
    if (!decoder_) return {};
    return [this](ByteView file, const JpegHeader& header) {
      return within_gpu_limits(file, header) && decoder_->takes(file);
    };
  }

  cudaStream_t stream() const override { return stream_.get(); }

  bool send(Loader& loader, std::size_t slot, const UploadTarget& target) override {
    jobs_made_ = jobs_launched_ = 0;
    claimed_ = false;
    if (decoder_ && !decode_files(loader, slot, target)) return false;
    copy_resized(slots_.at(slot), loader.batch_size());
    if (!launch_jobs(target)) return false;
    copy_to_gpu(target.labels, slots_.at(slot).labels.get(), loader.batch_size(), stream());
    return true;
  }

 private:
  struct Slot {
    PinnedArray<std::uint8_t> pixels;
    PinnedArray<std::int64_t> labels;
    std::vector<StagedImage> staged;
  };

  /// Leaves the last group's jobs to be launched.
  bool decode_files(Loader& loader, std::size_t slot, const UploadTarget& target) {
    const auto images = std::span(slots_.at(slot).staged).first(loader.batch_size());
    LoaderTimes spent;
    for (const auto& group : plan_decoding(images, area_bytes_, !decoder_->in_hardware())) {
      if (jobs_made_ > jobs_launched_) {
        if (!launch_jobs(target)) return false;
        // The JPEG unit does not wait for earlier work on the stream, so we must.
        C10_CUDA_CHECK(cudaStreamSynchronize(stream()));
      }
      timed(
          spent.cpu_s, [&] { decode_group(loader, slot, group); }, CLOCK_THREAD_CPUTIME_ID);
    }
    spent.gpu_calls_s = spent.cpu_s;
    (decoder_->in_hardware() ? spent.by_hardware : spent.by_cuda) =
        static_cast<std::int64_t>(jobs_made_);
    spent.by_cpu = static_cast<std::int64_t>(images.size() - jobs_made_);
    loader.add_times(spent);
    return true;
  }

  /// nvJPEG does not say which file it refused. Bisect to find it, and decode it on the CPU.
  void decode_group(Loader& loader, std::size_t slot, std::span<const PlacedImage> group) {
    if (decoder_->decode(group, area_.get())) {
      for (const PlacedImage& image : group) {
        const Augmentation& augmentation = slots_.at(slot).staged[image.row].augmentation;
        host_jobs_[jobs_made_++] = job_for(image, augmentation, area_.get(), size_);
      }
    } else if (group.size() == 1) {
      loader.reload(slot, group.front().row);
    } else {
      decode_group(loader, slot, group.first(group.size() / 2));
      decode_group(loader, slot, group.subspan(group.size() / 2));
    }
  }

  /// Neighbouring rows travel in one copy.
  void copy_resized(const Slot& slot, std::size_t rows) {
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t first = row;
      for (; row < rows && !slot.staged[row].encoded; ++row) {
        host_jobs_[jobs_made_++] =
            job_for_resized(&pixels_[row * image_bytes_], size_, static_cast<int>(row),
                            slot.staged[row].augmentation.flip);
      }
      if (row == first) continue;
      copy_to_gpu(&pixels_[first * image_bytes_], &slot.pixels[first * image_bytes_],
                  (row - first) * image_bytes_, stream());
    }
  }

  bool launch_jobs(const UploadTarget& target) {
    const std::size_t first = std::exchange(jobs_launched_, jobs_made_);
    const std::size_t count = jobs_made_ - first;
    copy_to_gpu(jobs_.get() + first, host_jobs_.get() + first, count, stream());
    claimed_ = claimed_ || target.claim();
    if (!claimed_) return false;
    C10_CUDA_CHECK(
        launch_samples(jobs_.get() + first, static_cast<int>(count), target.images, stream()));
    return true;
  }

  const int size_;
  const std::size_t image_bytes_;
  CudaStream stream_ = make_urgent_stream();
  std::array<Slot, kHostBatches> slots_;
  PinnedArray<SampleJob> host_jobs_;
  DeviceArray<SampleJob> jobs_;
  DeviceArray<std::uint8_t> pixels_;
  std::size_t area_bytes_ = 0;
  DeviceArray<std::uint8_t> area_;
  std::unique_ptr<GpuJpegDecoder> decoder_;
  // Of the batch being sent.
  std::size_t jobs_made_ = 0;
  std::size_t jobs_launched_ = 0;
  bool claimed_ = false;
};

}  // namespace

std::unique_ptr<Upload> make_upload(const Config& config) {
  if (config.decoder == DecoderKind::reference) return std::make_unique<FloatUpload>(config);
  return std::make_unique<StagedUpload>(config);
}

}  // namespace ddpbench
