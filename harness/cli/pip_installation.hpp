#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/commands.hpp"

namespace ddpbench {

/// What a wheel installs beside this program: the sources of the engine, which `ddpbench setup`
/// builds in the cache. cmake/Wheel.cmake has the layout.
class PipInstallation {
 public:
  /// None if this program did not come from a wheel.
  static std::optional<PipInstallation> find();

  std::string source_digest() const;
  /// Why the engine cannot be started, and what to do about it. None if it can.
  std::optional<std::string> engine_problem() const;

  /// These replace the process, which keeps its id, signals and launcher's variables.
  [[noreturn]] void build_engine() const;
  [[noreturn]] void start_engine(CommandLine words) const;

 private:
  explicit PipInstallation(std::filesystem::path sources);

  std::filesystem::path sources_;
  std::filesystem::path engine_folder_;
};

}  // namespace ddpbench
