#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"

namespace ddpbench {

/// The other case's time minus the baseline's: negative where the other is faster.
struct Gap {
  /// Steps of different sizes do not compare, so times are then per 1,000 samples.
  bool per_1000_samples = false;
  double total_ms = 0;
  Ledger parts_ms;         ///< Null where a part is unknown on a side, or applies to neither.
  Figure unattributed_ms;  ///< The rest of the total, where a side has no whole ledger.
};

/// Null unless both cases are comparable and count the same kind of sample. `per_1000_samples`
/// gives such times for equal batches too.
std::optional<Gap> gap_between(const Case& baseline, const Case& other,
                               bool per_1000_samples = false);

/// Whether the parts cover the step, so that a null part does not apply rather than being unknown.
bool has_whole_ledger(const Case& measured);

/// The value in a Difference for a side that does not state one.
inline constexpr const char* kNotStated = "unknown";

struct Difference {
  std::string what;
  std::string baseline;
  std::string other;

  /// False where one side does not state its value.
  bool certain() const;
  auto operator<=>(const Difference&) const = default;
};

/// What differs between two cases apart from the hardware's models. A setting or version that an
/// imported log does not state is not listed.
std::vector<Difference> differences_between(const Case& baseline, const Case& other);

}  // namespace ddpbench
