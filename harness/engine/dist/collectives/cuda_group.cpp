#include <c10/cuda/CUDAGuard.h>

#include "engine/dist/collectives/group.hpp"
#include "engine/runtime/cuda_handles.hpp"
#define DDPBENCH_WANTS_NCCL_BACKEND
#include "engine/runtime/torch_versions.hpp"

namespace ddpbench {
namespace {

// NCCL's own watchdog ends the process without saving anything, so ours must fire first.
constexpr double kWatchdogMarginS = 60;

class NcclGroup final : public Group {
 public:
  NcclGroup(const GroupPlace& place, c10::Device device, double timeout_s)
      : device_(device),
        // Never destroyed: the allocator keeps referring to streams that tensors were used on.
        stream_(c10::cuda::getStreamFromExternal(make_stream().release(), device.index())) {
    const auto store = place.store.for_c10d(place.name);
    auto options = NcclBackend::Options::create();
    options->timeout = std::chrono::seconds(static_cast<long>(timeout_s + kWatchdogMarginS));
    options->group_name = place.name;
    backend_ = c10::make_intrusive<NcclBackend>(store, place.rank, place.size, options);
    bind_backend(*backend_, device);
    attach(store, backend_, c10::kCUDA, "nccl");
    // NCCL connects and allocates its memory at the first collective, so run one now.
    const at::Tensor one = at::ones({1}, device);
    all_reduce(one);
    TORCH_CHECK(one.item<int>() == place.size, "NCCL's first all-reduce gave a wrong sum");
  }
  ~NcclGroup() override { backend_->shutdown(); }
  NcclGroup(const NcclGroup&) = delete;
  NcclGroup& operator=(const NcclGroup&) = delete;

  /// What ProcessGroupNCCL does for an asynchronous collective, but on a stream that we can time.
  Future in_background(std::function<at::Tensor()> task) override {
    C10_CUDA_CHECK(cudaEventRecord(compute_done_.get(), c10::cuda::getCurrentCUDAStream()));
    C10_CUDA_CHECK(cudaStreamWaitEvent(stream_, compute_done_.get()));
    const c10::cuda::CUDAStreamGuard guard(stream_);
    auto future = c10::make_intrusive<c10::ivalue::Future>(c10::TensorType::get(),
                                                           std::vector<c10::Device>{device_});
    future->markCompleted(task());
    return future;
  }

 private:
  c10::Device device_;
  c10::cuda::CUDAStream stream_;
  CudaEvent compute_done_ = make_event(cudaEventDisableTiming);
  c10::intrusive_ptr<NcclBackend> backend_;
};

}  // namespace

std::unique_ptr<Group> make_nccl_group(const GroupPlace& place, c10::Device device,
                                       double timeout_s) {
  return std::make_unique<NcclGroup>(place, device, timeout_s);
}

}  // namespace ddpbench
