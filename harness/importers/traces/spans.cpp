#include "importers/traces/spans.hpp"

#include <algorithm>

namespace ddpbench {

TraceSpans united(TraceSpans spans) {
  std::ranges::sort(spans, {}, &TraceSpan::begin_ns);
  TraceSpans all;
  for (const TraceSpan& span : spans) {
    if (all.empty() || span.begin_ns > all.back().end_ns) all.push_back(span);
    all.back().end_ns = std::max(all.back().end_ns, span.end_ns);
  }
  return all;
}

TraceSpans gaps_between(const TraceSpans& spans) {
  TraceSpans gaps = {{-kFarNs, kFarNs}};
  for (const TraceSpan& span : spans) {
    gaps.back().end_ns = span.begin_ns;
    gaps.push_back({span.end_ns, kFarNs});
  }
  return gaps;
}

TraceSpans parts_within(const TraceSpans& spans, TraceSpan range) {
  TraceSpans parts;
  if (range.begin_ns >= range.end_ns) return parts;
  auto span = std::ranges::upper_bound(spans, range.begin_ns, {}, &TraceSpan::end_ns);
  for (; span != spans.end() && span->begin_ns < range.end_ns; ++span) {
    parts.push_back(
        {std::max(span->begin_ns, range.begin_ns), std::min(span->end_ns, range.end_ns)});
  }
  return parts;
}

double total_ms(const TraceSpans& spans) {
  double ms = 0;
  for (const TraceSpan& span : spans) ms += span.ms();
  return ms;
}

bool covers(const TraceSpans& spans, std::int64_t at_ns) {
  return !parts_within(spans, {at_ns, at_ns + 1}).empty();
}

}  // namespace ddpbench
