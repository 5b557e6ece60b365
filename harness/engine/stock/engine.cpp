#include "engine/stock/engine.hpp"

#include <ATen/CPUGeneratorImpl.h>

#include "engine/layers/weights.hpp"
#include "engine/runtime/precision.hpp"
#include "support/system.hpp"

namespace ddpbench {

Model& Engine::evaluated_model() {
  Model* average = optimizer().averaged_model();
  return average != nullptr ? *average : model();
}

Batch take_batch(Feed& feed, Timeline& timeline, double delay_ms) {
  Batch batch = feed.next();
  sleep_ms(delay_ms);
  if (feed.copies()) timeline.record(Activity::copy, [&] { feed.await_copy(); });
  return batch;
}

std::shared_ptr<Model> make_model(const Config& config, std::int64_t classes, c10::Device device) {
  set_backend_switches(config);
  std::shared_ptr<Model> model = workload_of(config).make_model(config, classes);
  if (!config.weights) {
    at::Generator random = at::detail::createCPUGenerator(config.seed);
    model->initialize(random);
  }
  place_model(*model, config, device);
  if (config.weights) load_weights(*model, *config.weights);
  return model;
}

}  // namespace ddpbench
