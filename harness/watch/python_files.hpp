#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace ddpbench {

struct PythonFile {
  std::string_view name;  ///< "ddpbench/train.py"
  std::string_view text;
};

/// The files of python/, which the build puts into the program.
std::span<const PythonFile> python_files();

/// Writes them below `folder`, from which Python can then import ddpbench.
void write_python_files(const std::filesystem::path& folder);

}  // namespace ddpbench
