#pragma once

#include <cstdint>

// What CIFAR-10 and its fast recipe (github.com/99991/cifar10-fast-simple) fix.
namespace ddpbench {

inline constexpr std::int64_t kCifarSide = 32;
inline constexpr std::int64_t kCifarClasses = 10;
inline constexpr std::int64_t kCifarTrainingImages = 50'000;
inline constexpr std::int64_t kCifarTestImages = 10'000;
inline constexpr int kCifarBatch = 512;
inline constexpr int kCifarEpochs = 10;
inline constexpr double kCifarTargetPercent = 94;
/// BatchNorm takes separate statistics over this many parts of a batch.
inline constexpr std::int64_t kGhostGroups = 16;

}  // namespace ddpbench
