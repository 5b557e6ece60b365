#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ddpbench {

/// The fields of a step log, by the names that the log gives them. Each is empty unless the user
/// named it.
struct FieldNames {
  std::string step;
  std::string time;      ///< One step's time.
  std::string interval;  ///< The time since the line before.
  std::string clock;     ///< A time stamp, or the time since some start.
  std::string data;
  std::string batch;
  std::string time_unit;  ///< s or ms, for times that the log prints without a unit.

  bool operator==(const FieldNames&) const = default;
};

/// What the user knows and a log may not state. None of it changes a stored result.
struct ImportOptions {
  std::optional<std::int64_t> global_batch;
  std::optional<int> world_size;
  std::optional<std::string> label;  ///< The file's stem by default.
  FieldNames fields;
  /// Return the other results beside a damaged one. The caller then raises `damage` itself.
  bool reads_past_damage = false;
};

}  // namespace ddpbench
