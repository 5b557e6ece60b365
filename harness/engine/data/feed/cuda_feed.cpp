#include <ATen/ATen.h>
#include <c10/cuda/CUDAStream.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/data/feed/cuda_upload.hpp"
#include "engine/data/feed/decoders.hpp"
#include "engine/data/feed/feed.hpp"
#include "engine/runtime/cuda_handles.hpp"

namespace ddpbench {
namespace {

UploadTarget target_of(const Batch& batch, std::function<bool()> claim) {
  const at::Tensor& images = batch.images;
  const SampleType type = images.scalar_type() == at::kHalf       ? SampleType::fp16
                          : images.scalar_type() == at::kBFloat16 ? SampleType::bf16
                                                                  : SampleType::fp32;
  return {{images.data_ptr(), type, static_cast<int>(images.size(3)), !images.is_contiguous()},
          batch.labels.data_ptr<std::int64_t>(),
          std::move(claim)};
}

/// A thread takes each batch to the GPU, on its own stream, while the GPU still works on the batch
/// before.
class CudaFeed final : public Feed {
 public:
  CudaFeed(const Config& config, std::shared_ptr<const DataSet> images, LoaderOptions options,
           const Device& device) {
    for (Slot& slot : slots_) slot.batch = empty_loader_batch(config, device.torch_device());
    upload_ = make_upload(config);
    options.gpu_takes = upload_->filter();
    // The slots may be memory that queued work of the compute stream is still using.
    device.synchronize();
    loader_.emplace(std::move(images), options, upload_->slots());
    copier_ = std::jthread([this, &device](const std::stop_token& stop) { run(device, stop); });
  }
  ~CudaFeed() override { loader_->stop(); }
  CudaFeed(const CudaFeed&) = delete;
  CudaFeed& operator=(const CudaFeed&) = delete;

  Batch next() override {
    if (taken_ > 0) {
      C10_CUDA_CHECK(
          cudaEventRecord(slot(taken_ - 1).used.get(), c10::cuda::getCurrentCUDAStream()));
    }
    std::unique_lock lock(mutex_);
    returned_ = taken_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return sent_ > taken_ || error_; });
    if (error_) std::rethrow_exception(error_);
    return slot(taken_++).batch;
  }

  bool copies() const override { return true; }
  void await_copy() override {
    C10_CUDA_CHECK(
        cudaStreamWaitEvent(c10::cuda::getCurrentCUDAStream(), slot(taken_ - 1).copied.get()));
  }
  std::vector<CorruptImage> corrupt() const override { return loader_->corrupt(); }
  LoaderTimes loader_times() const override { return loader_->times(); }

 private:
  struct Slot {
    Batch batch;
    CudaEvent copied = make_event(cudaEventDisableTiming | cudaEventBlockingSync);
    CudaEvent used = make_event(cudaEventDisableTiming);
  };

  Slot& slot(std::int64_t batch_number) { return slots_.at(batch_number % kDeviceBatches); }

  /// Waits until training has given the next slot back. Returns false when asked to stop.
  bool claim(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return sent_ < returned_ + kDeviceBatches; }))
      return false;
    lock.unlock();
    C10_CUDA_CHECK(cudaStreamWaitEvent(upload_->stream(), slot(sent_).used.get()));
    return true;
  }

  bool send(std::size_t filled, const std::stop_token& stop) {
    const Slot& target = slot(sent_);
    if (!upload_->send(*loader_, filled, target_of(target.batch, [&] { return claim(stop); }))) {
      return false;
    }
    C10_CUDA_CHECK(cudaEventRecord(target.copied.get(), upload_->stream()));
    std::unique_lock lock(mutex_);
    ++sent_;
    changed_.notify_all();
    lock.unlock();
    C10_CUDA_CHECK(cudaEventSynchronize(target.copied.get()));
    return true;
  }

  void run(const Device& device, const std::stop_token& stop) {
    try {
      device.make_current();
      while (const auto filled = loader_->next()) {
        if (!send(*filled, stop)) return;
        loader_->release(*filled);
      }
    } catch (const std::exception&) {
      const std::lock_guard lock(mutex_);
      error_ = std::current_exception();
      changed_.notify_all();
    }
  }

  std::array<Slot, kDeviceBatches> slots_;
  std::unique_ptr<Upload> upload_;
  std::optional<Loader> loader_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  // Batches whose copy is queued, that training has taken, and that it has given back.
  std::int64_t sent_ = 0;
  std::int64_t taken_ = 0;
  std::int64_t returned_ = 0;
  std::exception_ptr error_;
  std::jthread copier_;
};

}  // namespace

std::unique_ptr<Feed> make_cuda_feed(const Config& config, std::shared_ptr<const DataSet> images,
                                     const LoaderOptions& options, const Device& device) {
  return std::make_unique<CudaFeed>(config, std::move(images), options, device);
}

GpuSink make_gpu_sink(const Config& config, const Device& device) {
  struct Parts {
    Batch batch;
    std::unique_ptr<Upload> upload;
    CudaEvent done = make_event(cudaEventDisableTiming | cudaEventBlockingSync);
  };
  const auto parts = std::make_shared<Parts>(
      Parts{empty_loader_batch(config, device.torch_device()), make_upload(config)});
  device.synchronize();
  const auto finish = [parts, &device](Loader& loader, std::size_t slot) {
    device.make_current();
    parts->upload->send(loader, slot, target_of(parts->batch, [] { return true; }));
    C10_CUDA_CHECK(cudaEventRecord(parts->done.get(), parts->upload->stream()));
    C10_CUDA_CHECK(cudaEventSynchronize(parts->done.get()));
  };
  return {{parts->upload->slots(), finish}, parts->upload->filter()};
}

}  // namespace ddpbench
