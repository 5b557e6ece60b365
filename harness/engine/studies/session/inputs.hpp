#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "config/config.hpp"
#include "engine/data/sources/data_set.hpp"
#include "engine/dist/job/job.hpp"
#include "workloads/torchscript.hpp"

namespace ddpbench {

class OwnData;

/// The files that a launch's configurations read.
class Inputs {
 public:
  /// Lists the image folders, those for validation included. Every rank calls this.
  void index(Job& job, const std::vector<Config>& configs);
  /// Of an indexed configuration: labels the data, and checks the model and the weights. Throws
  /// InputError, naming the file.
  void prepare(const Config& config);

  /// Of a prepared configuration; null if no loader runs.
  std::shared_ptr<const DataSet> images(const Config& config) const;
  /// Null unless the configuration has epochs, and its data something to validate on.
  std::shared_ptr<const DataSet> validation(const Config& config) const;
  /// Null unless the workload reads its data itself, and for synthetic data.
  std::shared_ptr<const OwnData> own_data(const Config& config) const;
  /// ImageNet's 1,000, so that a small data set trains the same model, or more if it has more.
  /// Some workloads, and every TorchScript model, have their own number.
  std::int64_t classes(const Config& config) const;
  /// Of a TorchScript model; 0 for the others, which their settings decide.
  std::int64_t script_parameters(const Config& config) const;
  /// Whether validation() is the train/ of a data set.
  bool validates_on_training_data(const Config& config) const;
  /// Whole global batches. Throws InputError if there is none.
  std::int64_t steps_per_epoch(const Config& config) const;
  /// About the model and the validation, in sentences for the user.
  std::vector<std::string> warnings(const Config& config) const;

 private:
  using Key = std::pair<std::string, std::string>;
  using ScriptKey = std::tuple<std::string, int, int>;

  /// A folder with the labels of a class map.
  struct Labelled {
    std::shared_ptr<const DataSet> training;
    std::shared_ptr<const DataSet> validation;
    std::int64_t classes = 0;
    std::vector<std::string> warnings;
  };

  static Key key_of(const Config& config);
  /// All that a model's ScriptFacts depend on.
  static ScriptKey script_key_of(const Config& config);
  std::optional<std::filesystem::path> validation_source(const Config& config) const;
  void prepare_own_data(const Config& config);
  void prepare_images(const Config& config);
  void prepare_script(const Config& config);

  std::map<Key, Labelled> labelled_;
  std::map<Key, std::shared_ptr<const OwnData>> own_data_;  ///< By workload and data.
  std::map<ScriptKey, ScriptFacts> scripts_;
  /// With the batch and layout in which it has worked.
  std::set<std::tuple<ScriptKey, std::int64_t, bool>> examined_;
  std::map<std::string, std::shared_ptr<const DataSet>> folders_;
};

}  // namespace ddpbench
