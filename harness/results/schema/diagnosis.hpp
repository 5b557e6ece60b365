#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"
#include "support/setting.hpp"

// What `diagnose` adds to the result of the user's own configuration.
namespace ddpbench {

/// One configuration that was run.
struct Experiment {
  std::string name;
  std::string folder;  ///< Its own result, below the diagnosis's folder.
  Settings changes;    ///< The keys that differ from the user's configuration.
  std::string status;  ///< As in a result.
  std::optional<std::string> error;
  double seconds = 0;  ///< What it took of the budget.
  Figure step_ms;
  Figure samples_per_s;
  std::optional<std::array<double, 2>> samples_per_s_ci95;
};

/// The first stage is one device's own step. Each later one adds what an experiment had removed.
struct WaterfallStage {
  std::string name;  ///< compute, other_ranks, allreduce, overlap, sync_bn or data
  double added_ms = 0;
  Figure noise_ms;           ///< A smaller `added_ms` may be chance.
  double step_ms = 0;        ///< With all stages up to this one.
  double samples_per_s = 0;  ///< The same, as the rate of all ranks together.
  Figure ledger_ms;          ///< What the ledger of the user's configuration gives for this stage.
  std::optional<bool> agrees;  ///< Whether the ledger and the experiment do.
};

struct Remedy {
  std::string experiment;
  std::optional<std::string> cause;  ///< Null for several remedies together.
  std::string flags;
  std::string pytorch;  ///< The same change in a PyTorch or timm job.
  bool changes_arithmetic = false;
  Figure speedup;       ///< Its rate over that of the user's configuration.
  Figure noise;         ///< A speedup no further than this from 1 may be chance.
  std::string verdict;  ///< gain, within_noise, loss, or the status of an unfinished experiment
  /// Whether the GPU waited for the host in either run. The speedup then follows the cores' speed.
  std::optional<bool> host_bound;
};

struct SkippedExperiment {
  std::string name;
  std::string reason;
};

struct Diagnosis {
  double budget_s = 0;
  double seconds = 0;
  std::vector<Experiment> experiments;  ///< In running order.
  std::vector<WaterfallStage> waterfall;
  std::vector<Remedy> remedies;     ///< The largest speedup first.
  std::optional<std::string> best;  ///< The experiment whose configuration is in best.yaml.
  std::vector<SkippedExperiment> skipped;
  std::vector<std::string> notes;  ///< Such as where the ledger and the experiments disagree.
};

}  // namespace ddpbench
