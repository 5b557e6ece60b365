#include "engine/studies/session/inputs.hpp"

#include <fmt/format.h>

#include "engine/data/sources/class_map.hpp"
#include "engine/data/sources/splits.hpp"
#include "engine/layers/weights.hpp"
#include "engine/studies/session/shared_index.hpp"
#include "support/errors.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kImageNetClasses = 1000;
constexpr std::int64_t kMostUpdates = 1'000'000'000;

bool only_validates(const Config& config) { return config.epochs && config.epochs->count == 0; }

}  // namespace

Inputs::Key Inputs::key_of(const Config& config) {
  return {config.data, config.class_map.value_or("").string()};
}

void Inputs::index(Job& job, const std::vector<Config>& configs) {
  std::set<std::string> training;
  for (const Config& config : configs) {
    if (config.uses_loader()) training.insert(config.data);
  }
  folders_ = index_once_per_host(job, training);
  std::set<std::string> validation;
  for (const Config& config : configs) {
    if (const auto beside = validation_source(config)) validation.insert(*beside);
  }
  folders_.merge(index_once_per_host(job, validation));
}

std::optional<std::filesystem::path> Inputs::validation_source(const Config& config) const {
  if (!config.uses_loader() || !config.epochs) return std::nullopt;
  return validation_folder(*folders_.at(config.data));
}

void Inputs::prepare(const Config& config) {
  if (config.spec().traits.own_data) prepare_own_data(config);
  if (config.uses_loader()) prepare_images(config);
  if (config.scripted()) prepare_script(config);
  if (config.weights || !config.inject.layer.empty()) {
    const auto model = workload_of(config).make_model(config, classes(config));
    if (config.weights) check_weights(*model, *config.weights);
    name_layers(*model, config.inject, 0, 1);
  }
  const bool counts_steps = config.epochs ? !only_validates(config) : own_data(config) != nullptr;
  if (counts_steps && config.batch_size) steps_per_epoch(config);
}

void Inputs::prepare_own_data(const Config& config) {
  if (config.data == "synthetic" || own_data(config)) return;
  own_data_[{config.workload, config.data}] = workload_of(config).read_data(config.data);
}

void Inputs::prepare_images(const Config& config) {
  const auto& folder = folders_.at(config.data);
  Labelled& set = labelled_[key_of(config)];
  if (set.training && (set.validation || !config.epochs)) return;
  const ClassMap map = config.class_map ? read_class_map(*config.class_map, folder->info().classes)
                                        : class_map_of(*folder);
  set.classes = map.classes();
  set.warnings = map.warnings;
  set.training = config.class_map ? relabelled(folder, map) : folder;
  if (const auto beside = validation_source(config)) {
    set.validation = relabelled(folders_.at(*beside), map);
  }
}

void Inputs::prepare_script(const Config& config) {
  const ScriptKey key = script_key_of(config);
  if (examined_.emplace(key, trial_images(config), config.channels_last).second) {
    scripts_[key] = examine_torchscript(config);
  }
  const std::int64_t needed = config.uses_loader() ? labelled_.at(key_of(config)).classes : 0;
  if (needed > classes(config)) {
    throw InputError(fmt::format("workload {}: has {} outputs, and the labels of {} need {}",
                                 config.workload, classes(config),
                                 config.class_map.value_or(config.data).string(), needed));
  }
}

Inputs::ScriptKey Inputs::script_key_of(const Config& config) {
  return {config.workload, config.image_size,
          config.epochs ? std::min(config.epochs->count, 1) : -1};
}

std::shared_ptr<const DataSet> Inputs::images(const Config& config) const {
  return config.uses_loader() ? labelled_.at(key_of(config)).training : nullptr;
}

std::shared_ptr<const DataSet> Inputs::validation(const Config& config) const {
  if (!config.uses_loader() || !config.epochs) return nullptr;
  const Labelled& set = labelled_.at(key_of(config));
  return !set.validation && only_validates(config) ? set.training : set.validation;
}

std::shared_ptr<const OwnData> Inputs::own_data(const Config& config) const {
  const auto found = own_data_.find({config.workload, config.data});
  return found == own_data_.end() ? nullptr : found->second;
}

std::int64_t Inputs::classes(const Config& config) const {
  if (const auto fixed = workload_of(config).classes) return *fixed;
  if (config.scripted()) return scripts_.at(script_key_of(config)).classes;
  return std::max(kImageNetClasses,
                  config.uses_loader() ? labelled_.at(key_of(config)).classes : 0);
}

std::int64_t Inputs::script_parameters(const Config& config) const {
  return config.scripted() ? scripts_.at(script_key_of(config)).parameters : 0;
}

bool Inputs::validates_on_training_data(const Config& config) const {
  const auto set = validation(config);
  return set && is_training_split(*set);
}

std::int64_t Inputs::steps_per_epoch(const Config& config) const {
  const auto own = own_data(config);
  const std::int64_t size = own ? own->training_samples() : std::ssize(*images(config));
  const std::int64_t batch =
      std::int64_t{*config.batch_size} * config.accumulate * config.world_size;
  if (size < batch) {
    throw InputError(fmt::format("data {} has {} training {}, fewer than the global batch of {}",
                                 config.data, size, config.spec().unit, batch));
  }
  if (config.epochs && config.epochs->count * (size / batch) > kMostUpdates) {
    throw InputError(fmt::format("these epochs make more than {} updates", kMostUpdates));
  }
  return size / batch;
}

std::vector<std::string> Inputs::warnings(const Config& config) const {
  std::vector<std::string> all;
  if (config.scripted()) all = scripts_.at(script_key_of(config)).warnings;
  if (const auto own = own_data(config)) all = own->warnings();
  if (images(config)) {
    const auto& of_map = labelled_.at(key_of(config)).warnings;
    all.insert(all.end(), of_map.begin(), of_map.end());
  }
  if (only_validates(config) && !config.weights && !config.scripted()) {
    all.emplace_back(
        "The weights that are validated are random. Give trained ones with --weights.");
  }
  if (!config.epochs || !config.uses_loader()) return all;
  const auto set = validation(config);
  if (!set) {
    all.emplace_back("The data has no val/ beside a train/, so nothing is validated.");
    return all;
  }
  if (set != images(config)) {
    all.insert(all.end(), set->info().warnings.begin(), set->info().warnings.end());
  }
  const std::size_t named = images(config)->info().classes.size();
  if (only_validates(config) && !config.class_map && std::cmp_less(named, classes(config))) {
    all.push_back(
        fmt::format("The data's {} classes count as the first of the model's {}. For a "
                    "model that was trained on all of those, give --class-map.",
                    named, classes(config)));
  }
  return all;
}

}  // namespace ddpbench
