#pragma once

#include <string>

#include "results/schema/result.hpp"

// How far the loader, and PyTorch's DataLoader in its place, are from holding the training up.
namespace ddpbench {

/// A DataLoader's worker takes about this many times as long for an image as the reference decoder.
/// docs/method.md has the measurement.
inline constexpr double kDataLoaderSlowdown = 2;

/// What one rank's workers can deliver on `cores`, if their work, apart from the wait for reads,
/// took `slowdown` times as long. Null without times.
Figure deliverable_images_per_s(const RankLoader& loader, double cores, double slowdown = 1);

/// The training that a point can feed: every rank waits for the slowest.
double fed_images_per_s(const LoaderPoint& point);

/// Fills in both headrooms of a finished run, or of the command `loader`.
void add_headroom(Result& result);

/// Where a DataLoader's rate comes from: "measured here on the same files".
std::string describe_basis(const DataLoaderRate& rate);

}  // namespace ddpbench
