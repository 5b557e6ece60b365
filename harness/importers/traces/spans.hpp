#pragma once

#include <cstdint>
#include <vector>

// Arithmetic on stretches of time. Lists are in order and without overlap, unless said otherwise.
namespace ddpbench {

/// Beyond every time in a trace, on either side.
inline constexpr std::int64_t kFarNs = 4'400'000'000'000'000'000;

struct TraceSpan {
  std::int64_t begin_ns = 0;
  std::int64_t end_ns = 0;

  double ms() const { return static_cast<double>(end_ns - begin_ns) / 1e6; }
};

using TraceSpans = std::vector<TraceSpan>;

/// `spans` may come in any order, and overlap.
TraceSpans united(TraceSpans spans);
/// All time that `spans` leave free.
TraceSpans gaps_between(const TraceSpans& spans);
/// The parts of `spans` that lie in `range`.
TraceSpans parts_within(const TraceSpans& spans, TraceSpan range);
double total_ms(const TraceSpans& spans);
bool covers(const TraceSpans& spans, std::int64_t at_ns);

}  // namespace ddpbench
