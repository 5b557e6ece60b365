#include "report/compare/reason_sentences.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/compare/conditions.hpp"
#include "report/document/wording.hpp"
#include "report/probes/hardware_text.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// A reason is named if it changes the rate by this much, and makes this share of the gap.
constexpr double kLeastNamedEffect = 0.01;
constexpr double kLeastNamedShare = 0.12;

/// A reason's evidence on the side that it helps, or on the side that it holds back.
struct ReasonSide {
  std::string name;
  Figure figure;
  const Case* group;
};

std::string host_rates(const ReasonSide& slow, const ReasonSide& fast, RateKind kind) {
  const auto a = slowest_rate(hardware_rates(slow.group->first()), kind);
  const auto b = slowest_rate(hardware_rates(fast.group->first()), kind);
  if (!a || !b || a->value > 0.9 * b->value) return "";
  return fmt::format(" Its {} is {} against {}.", rate_name(kind), number(a->value),
                     rate_figure(kind, b->value));
}

std::string fewer_cores(const ReasonSide& slow, const ReasonSide& fast) {
  const Figure a = fewest_usable_cores(slow.group->first());
  const Figure b = fewest_usable_cores(fast.group->first());
  if (!a || !b || *a >= *b) return "";
  return fmt::format(" It has fewer CPU cores per rank: {:.3g} against {:.3g}.", *a, *b);
}

std::string describe_differences(const GapReason& reason) {
  std::vector<std::string> items;
  items.reserve(reason.differences.size());
  for (const Difference& each : reason.differences)
    items.push_back(fmt::format("{} {} against {}", each.what, each.other, each.baseline));
  return listed(items, 3);
}

/// A sentence that lacks its full stop, and further sentences of evidence.
std::pair<std::string, std::string> describe_reason(const Matchup& matchup,
                                                    const GapReason& reason) {
  ReasonSide fast{matchup.name(), reason.other, reason.pair->other};
  ReasonSide slow{matchup.baseline_name(), reason.baseline, reason.pair->baseline};
  if (reason.effect < 0) std::swap(fast, slow);
  const auto rates = [&](const char* unit) {
    return fmt::format("({} against {} {}, {})", number(fast.figure), number(slow.figure), unit,
                       reason.from_datasheet ? "by the datasheets" : "as measured");
  };
  const auto loses = [&](const char* what) {
    return fmt::format("{} loses {}{} of its time to {}, and {} loses {}", slow.name,
                       matchup.main.pairs.size() > 1 ? "up to " : "", percent(slow.figure), what,
                       fast.name, percent(fast.figure));
  };
  switch (reason.cause) {
    case GapCause::gpu_count:
      return {fmt::format("{} ran more ranks ({:g} against {:g})", fast.name,
                          fast.figure.value_or(0), slow.figure.value_or(0)),
              ""};
    case GapCause::memory:
      return {fmt::format("{} has more memory bandwidth {}", fast.name, rates("GB/s")), ""};
    case GapCause::matrix:
      return {fmt::format(
                  "{} has a higher {} {}", fast.name,
                  rate_name(RateKind::matrix, fast.group->first().precision_effective.value_or("")),
                  rates("TFLOP/s")),
              ""};
    case GapCause::matrix_or_memory:
      return {fmt::format("{} has a higher matrix rate, and more memory bandwidth {}", fast.name,
                          rates("GB/s")),
              ""};
    case GapCause::clocks:
      return {fmt::format("{} ran the same GPU model at a lower clock ({} against {} MHz)",
                          slow.name, number(slow.figure), number(fast.figure)),
              ""};
    case GapCause::launch:
      return {slow.name + " keeps its GPU waiting for the host to launch work",
              fast.figure && slow.figure > fast.figure
                  ? fmt::format(" A launch takes {} against {} us.", number(slow.figure),
                                number(fast.figure))
                  : ""};
    case GapCause::loader:
      return {loses("the data loader"),
              fewer_cores(slow, fast) + host_rates(slow, fast, RateKind::decode)};
    case GapCause::communication:
      return {loses("communication between the ranks"),
              host_rates(slow, fast, RateKind::allreduce)};
    case GapCause::slow_rank:
      return {loses("waiting for the slowest rank"), ""};
    case GapCause::between_steps:
      return {loses("the script's own work between steps"), ""};
    case GapCause::software:
      return {"The hardware model is the same, but the software differs: " +
                  describe_differences(reason),
              ""};
    case GapCause::settings:
      return {"The hardware model is the same, but the settings differ: " +
                  describe_differences(reason),
              ""};
    case GapCause::unexplained:
      break;
  }
  return {};
}

std::string part_of_the_gap(double share) {
  if (share >= 0.98) return "all of the gap";
  if (share >= 0.9) return "nearly all of the gap";
  return fmt::format("about {:.0f}% of the gap", 5 * std::round(20 * share));
}

}  // namespace

std::vector<std::string> reason_sentences(const Matchup& matchup) {
  const double gap = std::log(matchup.ratio.value);
  if (std::abs(gap) < kLeastNamedEffect || matchup.ratio.verdict == Verdict::no_clear_difference)
    return {};
  double along = 0;
  for (const GapReason& reason : matchup.reasons) {
    if (reason.effect * gap > 0) along += reason.effect;
  }
  std::vector<std::string> lines;
  std::vector<std::string> later;
  for (const GapReason& reason : matchup.reasons) {
    const double share = reason.effect / along;
    if (std::abs(reason.effect) < kLeastNamedEffect || std::abs(share) < kLeastNamedShare) continue;
    if (reason.cause == GapCause::unexplained) {
      if (share > 0) {
        later.push_back(
            fmt::format("The measurements leave {} unexplained.", part_of_the_gap(share)));
      }
      continue;
    }
    const auto [claim, evidence] = describe_reason(matchup, reason);
    if (share > 0) {
      lines.push_back(
          fmt::format("{}.{} That can explain {}.", claim, evidence, part_of_the_gap(share)));
    } else {
      later.push_back(fmt::format("{}.{} That narrows the gap.", claim, evidence));
    }
  }
  lines.insert(lines.end(), later.begin(), later.end());
  return lines;
}

Table reason_table(const Report& report) {
  Table table{{text_column("machine"), text_column("case"), {"in all"}}, {}, true};
  const std::size_t first = table.columns.size();
  for (const std::string_view name : kGapCauseNames) {
    std::string title(name);
    std::ranges::replace(title, '_', ' ');
    table.columns.push_back({title});
  }
  for (const Comparison& comparison : report.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      const std::vector<GapReason> reasons = reasons_for(comparison, pair);
      if (reasons.empty()) continue;
      std::vector<std::string> cells = {comparison.other->name, pair.other->name,
                                        times(pair.ratio.value_or(Ratio{}).value)};
      cells.resize(table.columns.size(), kUnknown);
      for (const GapReason& reason : reasons) {
        if (std::abs(reason.effect) < kLeastNamedEffect / 2) continue;
        cells[first + static_cast<std::size_t>(reason.cause)] = times(std::exp(reason.effect));
      }
      table.add(std::move(cells));
    }
  }
  return table;
}

}  // namespace ddpbench
