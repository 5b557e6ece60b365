#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace ddpbench {

/// A figure that may be unknown or may not apply. It is stored as null then, never as 0.
using Figure = std::optional<double>;

/// The ledger's parts. They do not overlap, and they add up to the step.
enum class Part {
  data_wait,
  forward,
  backward,
  optimizer,
  allreduce_exposed,
  sync_bn,
  broadcast,
  metrics,
  peer_wait,
  other,
};

inline constexpr std::array<std::string_view, 10> kPartNames = {
    "data_wait", "forward",   "backward", "optimizer", "allreduce_exposed",
    "sync_bn",   "broadcast", "metrics",  "peer_wait", "other"};
inline constexpr std::size_t kPartCount = kPartNames.size();

constexpr std::string_view name_of(Part part) { return kPartNames[static_cast<std::size_t>(part)]; }

/// Milliseconds by part, in the order of kPartNames.
struct Ledger {
  std::array<Figure, kPartCount> ms;

  Figure& operator[](Part part) { return ms[static_cast<std::size_t>(part)]; }
  const Figure& operator[](Part part) const { return ms[static_cast<std::size_t>(part)]; }
};

/// One row of steps.csv. `step` counts measured steps from 0.
struct StepRow {
  long step = 0;
  int rank = 0;
  double step_ms = 0;
  Ledger ledger;
  Figure host_wait_ms;  ///< Only from a trace. It lies within the parts; see TracedRank.
};

}  // namespace ddpbench
