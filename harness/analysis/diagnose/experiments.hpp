#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings/cause.hpp"
#include "results/schema/diagnosis.hpp"
#include "results/schema/result.hpp"

// What the experiments of a diagnosis show. The first outcome is always the user's configuration.
namespace ddpbench {

inline constexpr const char* kBaseline = "baseline";
inline constexpr const char* kBaselineAgain = "baseline_again";
inline constexpr const char* kWithoutData = "synthetic";
inline constexpr const char* kWithoutSyncBn = "no_sync_bn";
inline constexpr const char* kWithoutAllReduce = "no_allreduce";
inline constexpr const char* kOneRank = "one_rank";
inline constexpr const char* kCeiling = "ceiling";

inline constexpr const char* kExperimentsFolder = "experiments";
inline constexpr const char* kBestConfigFile = "best.yaml";

struct Trial {
  std::string name;
  Settings changes;
  bool collectives = true;  ///< Without them each rank trains by itself.
  bool remedy = false;
  const Cause* cause = nullptr;  ///< What a single remedy is aimed at.
};

struct Outcome {
  Trial trial;
  Result result;
  double seconds = 0;

  bool measured() const {
    return result.status == Status::complete && result.summary && result.summary->samples_per_s;
  }
  double rate() const { return result.summary ? result.summary->samples_per_s.value_or(0) : 0; }
};

using Outcomes = std::vector<Outcome>;

/// The measured outcome of that name, or null.
const Outcome* find_outcome(const Outcomes& outcomes, std::string_view name);

/// Whether an experiment can take this stage out of the user's run.
bool can_remove(const Result& run, Stage stage);

/// The stage that a row of the waterfall belongs to, by the row's name.
Stage stage_named(std::string_view name);

/// The largest speedup first.
std::vector<Remedy> judge_remedies(const Outcomes& outcomes);

/// The experiments, the waterfall with its cross-check, the remedies and the best of them.
Diagnosis diagnose(const Outcomes& outcomes);

inline Figure rate_of(const Diagnosis& diagnosis, const std::string& name) {
  for (const Experiment& experiment : diagnosis.experiments) {
    if (experiment.name == name) return experiment.samples_per_s;
  }
  return std::nullopt;
}

}  // namespace ddpbench
