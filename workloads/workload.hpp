#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "config/workload_spec.hpp"
#include "engine/data/feed/feed.hpp"
#include "engine/layers/model.hpp"
#include "engine/optimizers/sgd.hpp"
#include "workloads/own_data.hpp"

namespace ddpbench {

/// Everything that is particular to one workload. The defaults suit an image classifier that
/// trains with SGD on the common loader, so such a workload sets only its name and `make_model`.
struct Workload {
  WorkloadSpec spec;

  /// The model also holds the loss.
  std::function<std::shared_ptr<Model>(const Config&, std::int64_t classes)> make_model;

  /// The number of classes, if the data does not decide it.
  std::optional<std::int64_t> classes;

  /// For the trait `own_optimizer`; SGD is used without it. The model is on its device by then.
  std::function<std::unique_ptr<Optimizer>(std::shared_ptr<Model>, const Config&)> make_optimizer;

  /// For the trait `own_data`: reads `data`, which is "generated" or a path. Throws InputError.
  std::function<std::shared_ptr<const OwnData>(const std::string& data)> read_data;

  /// The feed of `data: synthetic`, and of the trial steps that test whether a batch fits.
  std::function<std::unique_ptr<Feed>(const Config&, std::int64_t classes, int rank, const Device&)>
      make_random_feed = make_synthetic_feed;
};

const Workload& workload_of(const Config& config);

}  // namespace ddpbench
