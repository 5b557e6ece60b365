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

  /// The delay that `this_rank` adds to `wanted`. A slow transfer is slow on every rank.
  double delay_ms(Phase wanted, int this_rank) const {
    const bool here = !rank || *rank == this_rank || phase == Phase::allreduce;
    return phase == wanted && here ? ms : 0;
  }
};

std::optional<Injection> parse_injection(std::string_view text);
std::string to_text(const Injection& injection);

}  // namespace ddpbench
