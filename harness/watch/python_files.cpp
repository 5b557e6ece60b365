#include "watch/python_files.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>

namespace ddpbench {

void write_python_files(const std::filesystem::path& folder) {
  for (const auto& [name, text] : python_files()) {
    const std::filesystem::path file = folder / name;
    std::filesystem::create_directories(file.parent_path());
    if (!(std::ofstream(file, std::ios::binary) << text << std::flush)) {
      throw std::runtime_error(
          fmt::format("cannot write {}: {}", file.string(), std::strerror(errno)));
    }
  }
}

}  // namespace ddpbench
