#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ddpbench {

/// The user's command as it is started.
struct JobCommand {
  std::vector<std::string> words;
  std::vector<std::string> environment;  ///< "NAME=value"
};

/// The command with `python_folder` first on PYTHONPATH, on all hosts that its launcher reaches.
JobCommand with_python_path(std::vector<std::string> words,
                            const std::filesystem::path& python_folder);

/// The words as posix_spawn takes them.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

}  // namespace ddpbench
