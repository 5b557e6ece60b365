#include "report/run/imported_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/document/wording.hpp"
#include "report/run/units.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {

std::string message_size(std::int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.4g} {}", size, kUnits[unit]);
}

Facts log_facts(const Result& result) {
  Facts facts;
  if (!result.imported) return facts;
  const ImportedLog& log = *result.imported;
  facts.add("File", fmt::format("{} ({}{})", log.file, log.format,
                                log.run ? fmt::format(", run {}", *log.run) : ""));
  if (log.step_lines) {
    facts.add(
        "Step lines",
        fmt::format("{}, from step {} to {}; steps per epoch {}, epochs {}, ranks that log {}",
                    whole(log.step_lines), whole(log.first_step), whole(log.last_step),
                    whole(log.steps_per_epoch), whole(log.epochs), whole(log.logging_ranks)));
  }
  if (const auto& printed = log.printed) {
    facts.add("Printed steps",
              fmt::format("mean {}, median {}, from {} to {} ({}{})",
                          quantity(printed->mean_ms, "ms"), quantity(printed->p50_ms, "ms"),
                          number(printed->min_ms), quantity(printed->max_ms, "ms"),
                          counted(static_cast<std::size_t>(printed->count), "line"),
                          printed->steps_each > 1
                              ? fmt::format(", each a mean of {} steps", printed->steps_each)
                              : ""));
  }
  if (log.running_step_ms) {
    facts.add("Last running mean", fmt::format("step {}, data {}; may include start-up",
                                               quantity(log.running_step_ms, "ms"),
                                               quantity(log.running_data_ms, "ms")));
  }
  if (log.images_per_s_per_rank)
    facts.add("Per rank", quantity(log.images_per_s_per_rank, rate_unit(result)));
  facts.add("Inferred, not stated", join(log.inferred, ", "));
  facts.add("Given by flags", join(log.given, ", "));
  return facts;
}

std::string describe_collectives(const CollectiveSweep& sweep) {
  const std::string what = fmt::format("{} on {} ranks", sweep.operation.value_or("the collective"),
                                       sweep.ranks ? whole(sweep.ranks) : "an unknown number of");
  if (sweep.rows.empty()) return what + " has no timings.";
  const auto distance = [](const CollectiveRow& row) {
    return std::abs(std::log((static_cast<double>(row.bytes) + 1) / (25 * kMiB)));
  };
  const CollectiveRow& row = *std::min_element(
      sweep.rows.begin(), sweep.rows.end(),
      [&](const CollectiveRow& a, const CollectiveRow& b) { return distance(a) < distance(b); });
  return fmt::format(
      "{} reaches a bus bandwidth of {} at {}, the size nearest to a 25 MiB gradient bucket.", what,
      quantity(row.bus_gb_per_s, "GB/s"), message_size(row.bytes));
}

}  // namespace ddpbench
