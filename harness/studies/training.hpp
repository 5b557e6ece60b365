#pragma once

#include <filesystem>

#include "config/config.hpp"
#include "studies/run_record.hpp"
#include "studies/session.hpp"

namespace ddpbench {

class Engine;
class Timeline;

/// One rank's part of a case that has been built.
struct Training {
  Session& session;
  Meeting& meeting;
  const Config& config;
  Engine& engine;
  Timeline& timeline;
  Group* group;
  RunRecord* record;  ///< Null except on rank 0, as is the folder.
  const std::filesystem::path& folder;
  int workers;
};

}  // namespace ddpbench
