#pragma once

#include <stdexcept>

namespace ddpbench {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitThresholdMissed = 3;
inline constexpr int kExitSignalBase = 128;

/// Bad usage, config or input (exit 2). The message names the key, flag or file.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A valid request that this machine or build cannot serve, such as bf16 on a V100.
class UnsupportedError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The case does not fit in memory. The message gives the batch size.
class OutOfMemoryError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ddpbench
