#include <c10/cuda/CUDAStream.h>

#include <mutex>
#include <vector>

#include "engine/runtime/cuda_handles.hpp"
#include "engine/timing/clock_anchor.hpp"

namespace ddpbench {
namespace {

cudaEvent_t event_of(const Clock::Stamp& stamp) { return static_cast<cudaEvent_t>(stamp.get()); }

class CudaClock final : public Clock {
 public:
  Stamp stamp() override { return record(c10::cuda::getCurrentCUDAStream()); }

  bool reached(const Stamp& stamp) override {
    const cudaError_t status = cudaEventQuery(event_of(stamp));
    if (status == cudaErrorNotReady) return false;
    C10_CUDA_CHECK(status);
    return true;
  }

  double ms_between(const Stamp& first, const Stamp& second) override {
    float ms = 0;
    C10_CUDA_CHECK(cudaEventElapsedTime(&ms, event_of(first), event_of(second)));
    return ms;
  }

  std::optional<double> host_time(const Stamp& stamp) override { return anchor_.host_time(stamp); }

 private:
  Stamp record(cudaStream_t stream) {
    CudaEvent event;
    {
      const std::lock_guard lock(mutex_);
      if (!spare_.empty()) {
        event = std::move(spare_.back());
        spare_.pop_back();
      }
    }
    if (!event) event = make_event(cudaEventDefault);
    C10_CUDA_CHECK(cudaEventRecord(event.get(), stream));
    return {event.release(), [this](void* done) {
              const std::lock_guard lock(mutex_);
              spare_.emplace_back(static_cast<cudaEvent_t>(done));
            }};
  }

  std::mutex mutex_;
  std::vector<CudaEvent> spare_;
  CudaStream idle_stream_ = make_stream();
  ClockAnchor anchor_{*this, [this] { return record(idle_stream_.get()); }};
};

}  // namespace

std::unique_ptr<Clock> make_cuda_clock() { return std::make_unique<CudaClock>(); }

}  // namespace ddpbench
