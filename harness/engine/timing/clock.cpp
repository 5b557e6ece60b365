#include "engine/timing/clock.hpp"

#include "support/system.hpp"

namespace ddpbench {
namespace {

class HostClock final : public Clock {
 public:
  Stamp stamp() override { return std::make_shared<double>(host_ms()); }
  bool reached(const Stamp& /*stamp*/) override { return true; }
  double ms_between(const Stamp& first, const Stamp& second) override {
    return *static_cast<double*>(second.get()) - *static_cast<double*>(first.get());
  }
  std::optional<double> host_time(const Stamp& /*stamp*/) override { return std::nullopt; }
};

}  // namespace

std::unique_ptr<Clock> make_host_clock() { return std::make_unique<HostClock>(); }

std::unique_ptr<Clock> make_clock([[maybe_unused]] bool on_gpu) {
#if DDPBENCH_CUDA
  if (on_gpu) return make_cuda_clock();
#endif
  return make_host_clock();
}

}  // namespace ddpbench
