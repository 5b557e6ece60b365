#include <c10/cuda/CUDAStream.h>

#include <mutex>
#include <thread>
#include <vector>

#include "runtime/cuda_handles.hpp"
#include "support/system.hpp"
#include "timing/clock.hpp"

namespace ddpbench {
namespace {

// The two clocks drift apart by up to this much, so an old anchor is worth less than a new one.
constexpr double kDriftMsPerMs = 1e-4;
constexpr double kAnchorPeriodMs = 500;
constexpr double kAnchorPatienceMs = 0.5;

cudaEvent_t event_of(const Clock::Stamp& stamp) { return static_cast<cudaEvent_t>(stamp.get()); }

class CudaClock final : public Clock {
 public:
  CudaClock() {
    // The device is idle now, so this anchor is tight; the first record also starts the stream.
    for (int attempt = 0; attempt < 3; ++attempt) try_anchor(/*patience_ms=*/10'000);
  }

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

  std::optional<double> host_time(const Stamp& stamp) override {
    if (host_ms() - last_attempt_ms_ > kAnchorPeriodMs) try_anchor(kAnchorPatienceMs);
    if (!anchor_) return std::nullopt;
    return anchor_host_ms_ + ms_between(anchor_, stamp);
  }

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

  /// Ties the device's clock to the host's: an event on an idle stream runs between the host's
  /// readings before and after it.
  void try_anchor(double patience_ms) {
    const double before = last_attempt_ms_ = host_ms();
    const Stamp candidate = record(idle_stream_.get());
    while (!reached(candidate)) {
      if (host_ms() - before > patience_ms) return;
      std::this_thread::yield();
    }
    const double error = (host_ms() - before) / 2;
    if (anchor_ && error > anchor_error_ms_ + kDriftMsPerMs * (before - anchor_host_ms_)) return;
    anchor_ = candidate;
    anchor_host_ms_ = before + error;
    anchor_error_ms_ = error;
  }

  std::mutex mutex_;
  std::vector<CudaEvent> spare_;
  CudaStream idle_stream_ = make_stream();
  Stamp anchor_;
  double anchor_host_ms_ = 0;
  double anchor_error_ms_ = 0;
  double last_attempt_ms_ = 0;
};

}  // namespace

std::unique_ptr<Clock> make_cuda_clock() { return std::make_unique<CudaClock>(); }

}  // namespace ddpbench
