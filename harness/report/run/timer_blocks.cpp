#include "report/run/timer_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/document/wording.hpp"
#include "results/schema/timers.hpp"

namespace ddpbench {
namespace {

/// A difference under this share of the step needs no explanation.
constexpr double kNotableShare = 0.05;

double excess_on_host(const TimerRow& row) {
  return row.unsynchronised_ms.value_or(0) - row.events_ms.value_or(0);
}

std::string explain_unsynchronised(const TimerReport& report, double notable_ms) {
  const auto [least, most] = std::minmax_element(
      report.phases.begin(), report.phases.end(),
      [](const TimerRow& a, const TimerRow& b) { return excess_on_host(a) < excess_on_host(b); });
  if (std::max(excess_on_host(*most), -excess_on_host(*least)) < notable_ms) {
    return "The unsynchronised clock agrees with the events: the GPU keeps up with the host.";
  }
  std::string text = fmt::format(
      "The unsynchronised clock times the launches, not the work: the host left {} after {}, and "
      "the GPU spent {} on it.",
      least->phase, in_ms(least->unsynchronised_ms), in_ms(least->events_ms));
  if (excess_on_host(*most) < notable_ms) return text;
  return text + fmt::format(
                    " The phase in which the host next waits for the GPU gets the blame: {} shows "
                    "{} for {} of work.",
                    most->phase, in_ms(most->unsynchronised_ms), in_ms(most->events_ms));
}

Sentences explain_gpu(const TimerReport& report) {
  const TimerRow& step = report.total;
  const double events_ms = step.events_ms.value_or(0);
  const double notable_ms = kNotableShare * events_ms;
  const double added_ms = step.synchronised_ms.value_or(0) - events_ms;
  Sentences sentences{{explain_unsynchronised(report, notable_ms)}};
  if (events_ms - step.unsynchronised_ms.value_or(0) > notable_ms) {
    sentences.items.emplace_back(
        "Its total is too short as well: when it stopped, the GPU still had work queued.");
  }
  sentences.items.push_back(
      added_ms > notable_ms
          ? fmt::format(
                "Synchronising books each phase's work to it, but lengthens the step by {}: "
                "the GPU idles while the host starts the next phase.",
                in_ms(added_ms))
          : "Synchronising books each phase's work to it, and here adds under 5% to the step.");
  if (!step.kernels_ms) return sentences;
  const double missing_ms = events_ms - *step.kernels_ms;
  if (missing_ms > notable_ms) {
    sentences.items.push_back(
        fmt::format("Summed kernels fall {} short of the events: the GPU was idle, waiting for "
                    "launches or data.",
                    in_ms(missing_ms)));
  } else if (-missing_ms > notable_ms) {
    sentences.items.push_back(fmt::format(
        "Summed kernels exceed the events by {}: kernels that overlap, as collectives do with "
        "backward, each count in full.",
        in_ms(-missing_ms)));
  } else {
    sentences.items.emplace_back("Summed kernels are within 5% of the events.");
  }
  return sentences;
}

}  // namespace

std::vector<Block> timer_blocks(const Result& result) {
  const TimerReport& report = *result.timers;
  if (report.phases.empty()) return {};
  const bool on_gpu = report.total.events_ms.has_value();
  Table table{{text_column("phase"),
               {"host clock, unsynchronised"},
               {"host clock, synchronised"},
               {"CUDA events"},
               {on_gpu ? "summed kernels" : "summed operators"}}};
  const auto add = [&](const TimerRow& row) {
    table.add({row.phase, number(row.unsynchronised_ms), number(row.synchronised_ms),
               number(row.events_ms), number(row.kernels_ms)});
  };
  for (const TimerRow& row : report.phases) add(row);
  add(report.total);
  const bool reads_metrics =
      std::any_of(report.phases.begin(), report.phases.end(),
                  [](const TimerRow& row) { return row.phase == "metrics"; });
  const Sentences on_cpu{
      {"A CPU runs each operator when it is called, so there is nothing to synchronise: the two "
       "clocks differ by noise. Summed operators leave out the time between them."}};
  return {Paragraph{fmt::format("Rank 0's ms per step, over {} outside the measured ones.{}",
                                counted(static_cast<std::size_t>(report.steps), "step"),
                                reads_metrics ? " Each of them reads its metrics." : "")},
          table, on_gpu ? explain_gpu(report) : on_cpu};
}

}  // namespace ddpbench
