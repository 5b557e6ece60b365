#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "engine/dist/job/job.hpp"
#include "engine/runtime/device.hpp"
#include "engine/studies/session/inputs.hpp"
#include "engine/studies/session/measured_dataloader.hpp"
#include "engine/studies/session/placement.hpp"
#include "engine/studies/session/stopwatch.hpp"

namespace ddpbench {

class Group;
struct GroupPlace;

/// What the cases of one launch share: the ranks, their devices, inputs and process groups.
class Session {
 public:
  /// Joins the other ranks, and does nothing heavy.
  Session(const Launch& launch, JobConfig config);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Checks the inputs of all cases, and that every rank has the same command, cases and data. Then
  /// gives each rank its device and returns the cases' configurations.
  std::vector<Config> start(const std::string& command, const std::vector<Settings>& cases);
  /// Shuts the groups down and leaves the job.
  void end();

  Job& job() { return job_; }
  int rank() const { return job_.launch().rank; }
  const Device& device() const { return *device_; }
  const Inputs& inputs() const { return inputs_; }
  const std::vector<Placement>& placements() const { return placements_; }
  bool shares_gpu() const { return shares_gpu_; }
  /// Who decided this rank's cores, as binding_warning() takes it.
  std::string binder() const;
  /// By default, of the ranks that the largest case uses.
  std::string label() const {
    return config_.label.value_or(
        default_label({placements_.begin(), placements_.begin() + used_ranks_}));
  }
  /// The label that the user gave, if any.
  const std::optional<std::string>& given_label() const { return config_.label; }
  void set_label(std::string label) { config_.label = std::move(label); }
  const Phases& startup() const { return startup_; }

  /// Of ranks 0 to size - 1, which all ask for it. Kept for later cases.
  Group& group(int size);
  /// A new group of these ranks, which all call this with a name that is unique in the job. Its
  /// first all-reduce has finished.
  std::unique_ptr<Group> connect(const std::vector<int>& ranks, const std::string& name);

  /// By the value of `data`.
  std::map<std::string, MeasuredDataLoader>& measured_dataloaders() { return dataloaders_; }

  /// Logs a warning unless an earlier case did.
  void warn_once(const std::string& warning);

 private:
  std::optional<Gpu> choose_gpu() const;
  void choose_placement();
  FirstContact first_all_reduce() const;
  std::unique_ptr<Group> make_group(const GroupPlace& place, const std::vector<int>& ranks);

  Phases startup_;
  Stopwatch stopwatch_;
  JobConfig config_;
  Job job_;
  Inputs inputs_;
  std::vector<Placement> placements_;
  int used_ranks_ = 1;
  bool shares_gpu_ = false;
  bool bound_itself_ = false;
  std::unique_ptr<Device> device_;
  std::map<int, std::unique_ptr<Group>> groups_;
  std::map<std::string, MeasuredDataLoader> dataloaders_;
  std::set<std::string> warned_;
};

/// ddpbench's, LibTorch's and MPI's versions, and on a GPU those of NVIDIA's libraries.
Software software_of(const Device& device);

}  // namespace ddpbench
