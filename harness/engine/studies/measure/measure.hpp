#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "config/config.hpp"
#include "engine/studies/measure/pace.hpp"
#include "engine/studies/session/session.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

struct CaseRequest {
  Config config;
  std::string key;               ///< Unique within the job.
  std::filesystem::path folder;  ///< Used on rank 0.
  std::optional<std::string> name;
  std::optional<int> repeat;
  /// Makes running out of memory end only this case, at the cost of a trial before it.
  bool survive_out_of_memory = false;
  /// If false, each rank trains by itself, and the replicas drift apart.
  bool collectives = true;
  /// Replaces the number of threads for PyTorch's operators that suits this case.
  std::optional<int> threads;
  /// Replaces the rules of `warmup: auto` and `steps: auto`.
  std::optional<TimeLimits> limits;
  std::shared_ptr<const MachineRates> rates;  ///< Stored with the result.
  /// Called on rank 0 with the result, however the case ends.
  std::function<void(const Result&)> show;
};

/// Measures one case on ranks 0 to world_size - 1, which all call this, and writes its folder.
/// Returns how it ended. An error after which the ranks cannot go on ends the job instead.
Status measure_case(Session& session, const CaseRequest& request);

}  // namespace ddpbench
