#include "engine/data/sources/memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

double mem_available_mib(const fs::path& meminfo) {
  std::ifstream file(meminfo);
  double kib = 0;
  for (std::string word; file >> word;) {
    if (word == "MemAvailable:" && file >> kib) return kib / 1024;
  }
  return kUnlimited;
}

/// Folders that do not exist are passed over: a container sees its own group at the mount point.
double lowest_limit_mib(const fs::path& mount, const fs::path& group, const char* file_name) {
  double lowest = kUnlimited;
  for (auto folder = group.relative_path();; folder = folder.parent_path()) {
    double bytes = 0;
    if (std::ifstream(mount / folder / file_name) >> bytes) lowest = std::min(lowest, bytes / kMiB);
    if (folder.empty()) return lowest;
  }
}

}  // namespace

double available_memory_mib(const fs::path& system_root) {
  double mib = mem_available_mib(system_root / "proc/meminfo");
  const auto mount = system_root / "sys/fs/cgroup";
  std::ifstream groups(system_root / "proc/self/cgroup");
  // Lines are ID:CONTROLLERS:PATH. Version 2 names no controller.
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const fs::path group = line.substr(fields[0].size() + fields[1].size() + 2);
    if (fields[1].empty()) {
      mib = std::min(mib, lowest_limit_mib(mount, group, "memory.max"));
    } else if (fields[1] == "memory") {
      mib = std::min(mib, lowest_limit_mib(mount / "memory", group, "memory.limit_in_bytes"));
    }
  }
  return mib;
}

}  // namespace ddpbench
