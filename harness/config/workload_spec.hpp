#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/conflicts.hpp"
#include "config/options.hpp"
#include "config/workload_traits.hpp"

namespace ddpbench {

/// Which of the tuned engine's fused layers can replace a model's.
enum class FusedLayers { none, basic_blocks, bottleneck_blocks };

/// The part of a workload that configuration needs. workloads/workload.hpp has the rest.
struct WorkloadSpec {
  std::string name;  ///< Empty for the one workload that is given as a file's path.
  std::string unit = "images";
  int default_batch = 128;
  double default_lr = 0.01;
  WorkloadTraits traits;

  std::optional<int> image_size;      ///< Set if it takes no other.
  std::optional<int> default_epochs;  ///< If set, it trains whole epochs unless `steps` is given.
  std::optional<double> target_percent;  ///< The default of `target_accuracy`.
  FusedLayers fused_layers = FusedLayers::none;
  /// Under fp16 and bf16, its weights have that type too, and nothing is autocast.
  bool half_weights = false;
  /// Its batch and optimizer belong together, so `diagnose` cannot experiment with it.
  bool fixed_recipe = false;
  /// Its work is matrix products and attention, rather than convolutions.
  bool transformer = false;
  /// If not, `data: generated` stands for `synthetic`.
  bool generates_data = true;

  /// Config keys of its own, which several workloads may share. Their values are in
  /// Config::stored, and null for other workloads.
  std::vector<Option> own_options;
  /// Common keys that it does not use. Results store them as null.
  std::vector<std::string> unused_keys;
  /// Its own rules: why it cannot honour these settings, if so. A sweep skips such a case.
  std::function<Conflict(const Config& config, const Settings& asked)> conflict;

  bool has_option(std::string_view key) const;
};

/// The first is the default. A program without the engine has only a placeholder.
const std::vector<const WorkloadSpec*>& workload_specs();

/// workloads/list.cpp calls this before main() starts.
void register_workloads(std::vector<const WorkloadSpec*> specs);

/// No workload's name has a dot or a slash.
inline bool is_workload_file(std::string_view workload) {
  return workload.find_first_of("./") != std::string_view::npos;
}

}  // namespace ddpbench
