#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/machine.hpp"
#include "support/setting.hpp"

// What `watch` adds to a result, and what its recorder writes about each rank.
namespace ddpbench {

/// The DataLoader that feeds the training.
struct WatchedLoader {
  int workers = 0;
  int queued_batches = 0;  ///< How many its workers load ahead.
  bool pin_memory = false;
  bool persistent_workers = false;
  bool iterable = false;               ///< Its data set shares itself out among the workers.
  std::optional<bool> normalizes;      ///< Its transform ends with ToTensor and Normalize.
  std::string dataset;                 ///< The data set's class.
  std::optional<std::string> made_at;  ///< "train.py:42"
};

struct WatchedJob {
  std::vector<std::string> command;
  std::optional<int> exit_code;         ///< 128 plus the signal, if one ended the job.
  std::int64_t total_steps = 0;         ///< All that it took, measured or not.
  std::optional<WatchedLoader> loader;  ///< Null where no DataLoader was seen.
  /// How often each of the result's `outside_steps_s` happened.
  std::map<std::string, std::int64_t> outside_counts;
  std::optional<int> sync_bn_collectives;  ///< Per step.
  std::vector<int> missing_ranks;          ///< They wrote nothing.
};

struct OutsideTime {
  std::int64_t count = 0;
  double seconds = 0;
};

/// ranks/rank-N.json in a watched job's folder. The recorder rewrites it every few seconds.
struct RankFacts {
  int rank = 0;
  int world_size = 1;
  std::string host;
  std::string device;
  std::optional<std::string> gpu;
  std::optional<std::string> pci_bus_id;
  std::vector<int> cpus;
  double start_up_s = 0;  ///< From the start of the process to the end of its first step.
  Software software;
  std::map<std::string, std::string> nccl_settings;
  Settings settings;
  std::optional<std::string> precision_effective;
  std::string unit;
  std::optional<std::int64_t> parameters;
  std::optional<WatchedLoader> loader;
  std::optional<bool> batch_from_input;          ///< No DataLoader told the batch size.
  std::optional<bool> batch_differs_from_input;  ///< The model got another count than was loaded.
  Figure peak_host_mib;
  Figure peak_allocated_mib;
  Figure peak_reserved_mib;
  std::map<std::string, OutsideTime> outside;
  std::int64_t steps = 0;
  bool restarted = false;
  std::optional<std::string> traced;  ///< "written", or why --profile took no trace.
  /// exit, stop (as asked), save (an experiment was about to) or error (of the recorder).
  std::optional<std::string> ended;
  std::optional<std::string> reason;
};

}  // namespace ddpbench
