#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "config/study.hpp"
#include "engine/dist/job/launch.hpp"

// The commands that run on every rank of a launch. Each returns the exit code. Before the ranks
// have met they throw InputError; afterwards an error ends the process, on all ranks.
namespace ddpbench {

using OptionalPath = std::optional<std::filesystem::path>;

int run_study(const Launch& launch, const StudyConfig& study, const OptionalPath& out);
int sweep_study(const Launch& launch, const StudyConfig& study, const OptionalPath& out,
                bool resume);
int diagnose_study(const Launch& launch, const StudyConfig& study, const OptionalPath& out,
                   double budget_s);
int machine_study(const Launch& launch, const OptionalPath& data, bool as_json);

/// The settings of a study that has a single case; throws InputError for any other.
Settings only_case(const StudyConfig& study, int launched);

/// What a sweep on `launched` ranks would run and skip.
std::string describe_sweep(const StudyConfig& study, int launched);

/// Ends a launch of several ranks over bad usage, with one message.
[[noreturn]] void refuse_launch(const Launch& launch, const std::string& message);

}  // namespace ddpbench
