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
  std::vector<Settings> extra_cases;  ///< Each as its changes to `given`. Only a sweep runs them.
};

struct StudyCase {
  std::string name;   ///< "precision=fp16,channels_last=true"
  Settings settings;  ///< Every key.
};

/// Reads flat YAML with an optional `sweep:` map and `extra_cases:` list. Throws InputError with
/// the file and line.
StudyConfig read_study(const std::filesystem::path& file);
StudyConfig parse_study(const std::string& yaml, const std::string& origin);

/// Flags win: each replaces the file's value or sweep axis for its key, in extra cases too.
void apply_flags(StudyConfig& study, const Settings& flags);

/// Every combination of the axes, the last varying fastest; one unnamed case if there are none.
std::vector<StudyCase> expand(const StudyConfig& study);

/// The extra cases, each named by its own keys.
std::vector<StudyCase> expand_extra_cases(const StudyConfig& study);

}  // namespace ddpbench
