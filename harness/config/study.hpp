#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/setting.hpp"

namespace ddpbench {

inline constexpr std::size_t kMaxConfigBytes = 65536;
inline constexpr std::size_t kMaxSweepCases = 4096;

struct SweepAxis {
  std::string key;
  std::vector<Setting> values;
};

/// What the user asked for: the keys that they set, and those to vary, in the file's order.
struct StudyConfig {
  Settings given;
  std::vector<SweepAxis> axes;
};

struct StudyCase {
  std::string name;   ///< "precision=fp16,channels_last=true"
  Settings settings;  ///< Every key.
};

/// Reads flat YAML with an optional `sweep:` map. Throws InputError with the file and line.
StudyConfig read_study(const std::filesystem::path& file);
StudyConfig parse_study(const std::string& yaml, const std::string& origin);

/// Flags win: each replaces the file's value or sweep axis for its key.
void apply_flags(StudyConfig& study, const Settings& flags);

/// Every combination of the axes, the last varying fastest; one unnamed case if there are none.
std::vector<StudyCase> expand(const StudyConfig& study);

}  // namespace ddpbench
