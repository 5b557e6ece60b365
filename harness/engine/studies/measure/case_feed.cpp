#include "engine/studies/measure/case_feed.hpp"

#include "engine/data/feed/epoch_feed.hpp"
#include "engine/stock/engine.hpp"

namespace ddpbench {

std::unique_ptr<Feed> make_case_feed(const Training& training) {
  const Config& config = training.config;
  const Inputs& inputs = training.session.inputs();
  const Device& device = training.session.device();
  const int rank = training.rendezvous.rank();
  if (const auto own = inputs.own_data(config)) {
    if (!config.weights) {
      training.engine.optimizer().calibrate(own->calibration_samples(device.torch_device()),
                                            training.group);
    }
    return own->make_feed(config, rank, device.torch_device());
  }
  const auto images = inputs.images(config);
  if (!images) {
    return workload_of(config).make_random_feed(config, inputs.classes(config), rank, device);
  }
  const auto start = [images, workers = training.workers, rank, &device](const Config& epoch) {
    return make_loader_feed(epoch, images, workers, rank, device);
  };
  return config.epochs ? std::make_unique<EpochFeed>(config, start) : start(config);
}

}  // namespace ddpbench
