#include <ATen/ATen.h>
#include <c10/cuda/CUDAStream.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "runtime/cuda_handles.hpp"
#include "train/feed.hpp"

namespace ddpbench {
namespace {

/// Not from PyTorch's pinned allocator, which rounds up to a power of two and never gives back.
at::Tensor pinned_like(const at::Tensor& tensor) {
  void* memory = nullptr;
  C10_CUDA_CHECK(cudaHostAlloc(&memory, tensor.nbytes(), cudaHostAllocDefault));
  return at::from_blob(
      memory, tensor.sizes(), [](void* done) { cudaFreeHost(done); }, at::dtype(tensor.dtype()));
}

/// A thread copies each batch from pinned memory, on its own stream, while the GPU still works on
/// the batch before.
class CudaFeed final : public Feed {
 public:
  CudaFeed(const Config& config, std::shared_ptr<const ImageFolder> images,
           const LoaderOptions& options, const Device& device) {
    for (Slot& slot : slots_) slot.batch = empty_batch(config, device.torch_device());
    for (Batch& batch : pinned_) {
      batch = {pinned_like(slots_[0].batch.images), pinned_like(slots_[0].batch.labels)};
    }
    // The slots may be memory that queued work of the compute stream is still using.
    device.synchronize();
    loader_.emplace(std::move(images), options, buffers_of(pinned_));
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

  void copy(const at::Tensor& to, const at::Tensor& from) {
    C10_CUDA_CHECK(cudaMemcpyAsync(to.data_ptr(), from.data_ptr(), to.nbytes(),
                                   cudaMemcpyHostToDevice, stream_.get()));
  }

  /// Returns false when asked to stop.
  bool send(const Batch& batch, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return sent_ < returned_ + kDeviceBatches; }))
      return false;
    const Slot& target = slot(sent_);
    lock.unlock();
    C10_CUDA_CHECK(cudaStreamWaitEvent(stream_.get(), target.used.get()));
    copy(target.batch.images, batch.images);
    copy(target.batch.labels, batch.labels);
    C10_CUDA_CHECK(cudaEventRecord(target.copied.get(), stream_.get()));
    lock.lock();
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
        if (!send(pinned_[*filled], stop)) return;
        loader_->release(*filled);
      }
    } catch (const std::exception&) {
      const std::lock_guard lock(mutex_);
      error_ = std::current_exception();
      changed_.notify_all();
    }
  }

  std::array<Slot, kDeviceBatches> slots_;
  std::vector<Batch> pinned_ = std::vector<Batch>(kHostBatches);
  CudaStream stream_ = make_stream();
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

std::unique_ptr<Feed> make_cuda_feed(const Config& config,
                                     std::shared_ptr<const ImageFolder> images,
                                     const LoaderOptions& options, const Device& device) {
  return std::make_unique<CudaFeed>(config, std::move(images), options, device);
}

}  // namespace ddpbench
