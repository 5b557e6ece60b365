#pragma once

#include <filesystem>

#include "config/config.hpp"
#include "engine/studies/measure/run_record.hpp"
#include "engine/studies/session/session.hpp"

namespace ddpbench {

class Engine;
class Timeline;

/// One rank's part of a case that has been built.
struct Training {
  Session& session;
  Rendezvous& rendezvous;
  const Config& config;
  Engine& engine;
  Timeline& timeline;
  Group* group;
  RunRecord* record;  ///< Null except on rank 0, as is the folder.
  const std::filesystem::path& folder;
  int workers;
};

}  // namespace ddpbench
