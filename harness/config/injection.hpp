#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ddpbench {

/// A planted delay per step. Only the training step reads it, never the analysis.
struct Injection {
  enum class Phase { data, forward, backward, allreduce };

  std::optional<int> rank;  ///< Every rank if absent.
  Phase phase = Phase::data;
  double ms = 0;
  std::string layer;  ///< If set, the delay lies within that layer, which adds it itself.

  /// A slow transfer is slow on every rank.
  bool reaches(int this_rank) const {
    return !rank || *rank == this_rank || phase == Phase::allreduce;
  }
  /// The delay that `this_rank` adds to `wanted`.
  double delay_ms(Phase wanted, int this_rank) const {
    return phase == wanted && reaches(this_rank) && layer.empty() ? ms : 0;
  }
};

std::optional<Injection> parse_injection(std::string_view text);
std::string to_text(const Injection& injection);

}  // namespace ddpbench
