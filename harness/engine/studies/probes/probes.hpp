#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/studies/measure/run_record.hpp"
#include "engine/studies/probe_studies.hpp"
#include "engine/studies/session/session.hpp"
#include "engine/studies/session/survey.hpp"

// What `allreduce`, `loader` and `machine --measure` share.
namespace ddpbench {

/// What one rank of a probe works with.
struct Probe {
  Probe(Session& within, Config asked, Rendezvous ranks)
      : session(within), config(std::move(asked)), rendezvous(std::move(ranks)) {}

  Session& session;
  Config config;
  Rendezvous rendezvous;  ///< Of the ranks that take part.
  Survey survey;
  std::optional<RunRecord> record;  ///< On rank 0.
  bool as_json = false;             ///< Prints the result itself, and not the text about it.

  /// Changes the result on rank 0, and does nothing elsewhere.
  void edit(const std::function<void(Result&)>& change);
  /// Logs a stage, and restarts the timeout.
  void stage(const std::string& what);
};

/// Launches `measure` on the configuration's ranks, then prints and saves the result. What was
/// measured is also saved if the job ends early. `check` may refuse before a folder is made.
/// `own_flags` are the values of the command's flags that are no config keys.
int run_probe(const std::string& command, const std::string& own_flags, const Launch& launch,
              const StudyConfig& study, const OptionalPath& out,
              const std::function<void(const Probe&)>& check,
              const std::function<void(Probe&)>& measure);

}  // namespace ddpbench
