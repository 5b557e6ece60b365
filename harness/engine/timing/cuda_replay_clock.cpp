// A CUDA event in a graph would be overwritten by the next replay before anyone had read it. Here
// a one-thread kernel writes the GPU's time into a ring in the host's memory instead.

#include <c10/cuda/CUDAStream.h>

#include <atomic>

#include "engine/runtime/cuda_handles.hpp"
#include "engine/timing/clock_anchor.hpp"
#include "engine/timing/stamp.hpp"

namespace ddpbench {
namespace {

struct RingStamp {
  std::uint64_t position = 0;
  std::uint64_t ns = 0;  ///< Once it has been read.
};

using RingMemory = std::unique_ptr<std::uint64_t, cudaError_t (*)(void*)>;

RingMemory host_slots(std::size_t count) {
  void* memory = nullptr;
  C10_CUDA_CHECK(cudaHostAlloc(&memory, count * sizeof(std::uint64_t), cudaHostAllocMapped));
  return {static_cast<std::uint64_t*>(memory), cudaFreeHost};
}

RingMemory device_slot() {
  void* memory = nullptr;
  C10_CUDA_CHECK(cudaMalloc(&memory, sizeof(std::uint64_t)));
  return {static_cast<std::uint64_t*>(memory), cudaFree};
}

class RingClock final : public ReplayClock {
 public:
  Stamp stamp() override {
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    C10_CUDA_CHECK(cudaStreamIsCapturing(stream, &capture));
    if (capture == cudaStreamCaptureStatusNone) return record(stream);
    launch_stamp(ring_.get(), places_, base_.get(), stream);
    return std::make_shared<RingStamp>(RingStamp{places_++});
  }

  void prepare_replay() override {
    replay_base_ = reserve(places_);
    launch_set_base(base_.get(), replay_base_, c10::cuda::getCurrentCUDAStream());
  }

  Stamp replayed(const Stamp& place) override {
    return std::make_shared<RingStamp>(RingStamp{replay_base_ + of(place).position});
  }

  bool reached(const Stamp& stamp) override {
    RingStamp& own = of(stamp);
    if (own.ns != 0) return true;
    own.ns = slot(own.position).load();
    if (next_ - own.position > kStampSlots) {
      throw std::runtime_error("the steps were read too late, and their times are overwritten");
    }
    return own.ns != 0;
  }

  double ms_between(const Stamp& first, const Stamp& second) override {
    // The GPU has made both, but writes from different streams may arrive in any order.
    while (!reached(first) || !reached(second)) std::this_thread::yield();
    return 1e-6 * static_cast<double>(static_cast<std::int64_t>(of(second).ns - of(first).ns));
  }

  std::optional<double> host_time(const Stamp& stamp) override { return anchor_.host_time(stamp); }

 private:
  static RingStamp& of(const Stamp& stamp) { return *static_cast<RingStamp*>(stamp.get()); }
  std::atomic_ref<std::uint64_t> slot(std::uint64_t position) {
    return std::atomic_ref<std::uint64_t>(ring_.get()[position % kStampSlots]);
  }

  std::uint64_t reserve(std::uint64_t count) {
    const std::uint64_t first = next_.fetch_add(count);
    for (std::uint64_t i = 0; i < count; ++i) slot(first + i).store(0);
    return first;
  }

  Stamp record(cudaStream_t stream) {
    const std::uint64_t position = reserve(1);
    launch_stamp(ring_.get(), position, nullptr, stream);
    return std::make_shared<RingStamp>(RingStamp{position});
  }

  RingMemory ring_ = host_slots(kStampSlots);
  RingMemory base_ = device_slot();
  std::atomic<std::uint64_t> next_ = 0;
  std::uint64_t places_ = 0;
  std::uint64_t replay_base_ = 0;
  CudaStream idle_stream_ = make_stream();
  ClockAnchor anchor_{*this, [this] { return record(idle_stream_.get()); }};
};

}  // namespace

std::unique_ptr<ReplayClock> make_cuda_replay_clock() { return std::make_unique<RingClock>(); }

}  // namespace ddpbench
