#include "engine/studies/measure/engines.hpp"

#include "engine/stock/trainer.hpp"
#include "engine/tuned/graph/tuned.hpp"
#include "support/errors.hpp"

namespace ddpbench {

std::unique_ptr<Clock> make_engine_clock([[maybe_unused]] const Config& config,
                                         const Device& device) {
#if DDPBENCH_CUDA
  if (config.tuned && device.gpu()) return make_cuda_replay_clock();
#endif
  return make_clock(device.gpu().has_value());
}

std::unique_ptr<Engine> make_engine(const Config& config, std::int64_t classes,
                                    const Device& device, Group* group, Timeline& timeline) {
#if DDPBENCH_CUDA
  if (config.tuned && device.gpu())
    return make_tuned_engine(config, classes, device, group, timeline);
#endif
  if (config.tuned) throw UnsupportedError("the tuned engine needs a GPU");
  return std::make_unique<Trainer>(config, classes, device, group, timeline);
}

}  // namespace ddpbench
