#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/feed/feed.hpp"

namespace ddpbench {

struct ValidationSet {
  std::int64_t size = 0;
  /// The samples of these consecutive numbers. It is called on another thread.
  std::function<Batch(const std::vector<std::int64_t>&)> load;
};

/// A data set that a workload reads itself, in place of the image loader.
class OwnData {
 public:
  virtual ~OwnData() = default;

  virtual std::int64_t training_samples() const = 0;
  virtual std::unique_ptr<Feed> make_feed(const Config& config, int rank,
                                          c10::Device device) const = 0;

  virtual std::int64_t validation_samples() const { return 0; }
  virtual std::optional<ValidationSet> make_validation_set(const Config& /*config*/,
                                                           c10::Device /*device*/) const {
    return std::nullopt;
  }
  /// The size of data that is read during the steps. Null if it is kept on the device.
  virtual std::optional<double> streamed_mib() const { return std::nullopt; }
  /// False for generated data, on which accuracy means nothing.
  virtual bool has_true_labels() const { return true; }
  /// What Optimizer::calibrate is given.
  virtual at::Tensor calibration_samples(c10::Device /*device*/) const { return {}; }
  /// Sentences for the user.
  virtual std::vector<std::string> warnings() const { return {}; }
};

}  // namespace ddpbench
