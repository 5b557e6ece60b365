#include "engine/stock/engine.hpp"

#include <ATen/CPUGeneratorImpl.h>

#include "engine/layers/weights.hpp"
#include "engine/runtime/precision.hpp"
#include "engine/stock/trainer.hpp"
#include "engine/tuned/graph/tuned.hpp"
#include "support/errors.hpp"
#include "support/system.hpp"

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

Batch take_batch(Feed& feed, Timeline& timeline, double delay_ms) {
  Batch batch = feed.next();
  sleep_ms(delay_ms);
  if (feed.copies()) timeline.record(Activity::copy, [&] { feed.await_copy(); });
  return batch;
}

std::shared_ptr<Workload> make_model(const Config& config, std::int64_t classes,
                                     c10::Device device) {
  set_backend_switches(config);
  std::shared_ptr<Workload> model = make_workload(config, classes);
  if (!config.weights) {
    at::Generator random = at::detail::createCPUGenerator(config.seed);
    model->initialize(random);
  }
  place_model(*model, config, device);
  if (config.weights) load_weights(*model, *config.weights);
  return model;
}

}  // namespace ddpbench
