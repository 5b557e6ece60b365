#include "report/run/imported_text.hpp"

#include <fmt/core.h>

#include <array>

#include "analysis/compare/probe_ratios.hpp"
#include "report/document/wording.hpp"
#include "report/run/units.hpp"
#include "support/text.hpp"

namespace ddpbench {

std::string message_size(std::int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.4g} {}", size, kUnits[unit]);
}

std::string bandwidth_figure(const Figure& gb_per_s) {
  if (!gb_per_s) return kUnknown;
  return *gb_per_s < 1 ? fmt::format("{:.3g}", *gb_per_s) : fixed(gb_per_s, 2);
}

Facts log_facts(const Result& result) {
  Facts facts;
  if (!result.imported) return facts;
  const ImportedLog& log = *result.imported;
  facts.add("File", fmt::format("{} ({}{})", log.file, log.format,
                                log.run ? fmt::format(", run {}", *log.run) : ""));
  std::vector<std::string> fields;
  for (const char* role : {"step", "epoch", "time", "interval", "clock", "data", "batch"}) {
    if (log.fields.contains(role))
      fields.push_back(fmt::format("{}: {}", role, log.fields.at(role)));
  }
  facts.add("Fields taken", join(fields, "; "));
  if (log.time_to_target_s) facts.add("Time to the target", quantity(log.time_to_target_s, "s"));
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
  if (log.paused_intervals) {
    facts.add("Left out", counted(static_cast<std::size_t>(*log.paused_intervals), "interval") +
                              " with validation, a checkpoint or a pause of over 10 minutes");
  }
  if (const auto& starts = log.epoch_starts) {
    facts.add("Epoch starts",
              fmt::format("{} lost in each, which adds {} to the mean step",
                          quantity(starts->seconds_each, "s"), in_ms(starts->cost_ms)));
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
  const std::string what =
      fmt::format("{} on {} ranks", sweep.operation.value_or("An unnamed collective"),
                  sweep.ranks ? whole(sweep.ranks) : "an unknown number of");
  if (sweep.rows.empty()) return what + " has no timings.";
  const CollectiveRow* bucket = row_near_bucket(sweep.rows);
  const CollectiveRow& row = bucket != nullptr ? *bucket : sweep.rows.back();
  const std::string reach =
      fmt::format("{} reaches a bus bandwidth of {} GB/s at {}", what,
                  bandwidth_figure(row.bus_gb_per_s), message_size(row.bytes));
  if (sweep.operation.value_or("all_reduce") != "all_reduce")
    return reach + ". DDP's gradients go through all_reduce, so this says nothing about them.";
  if (bucket == nullptr)
    return reach +
           ", its largest size. No row is near the 25 MiB in which DDP sends its gradients.";
  if (!sweep.operation)
    return reach +
           ". That is the speed of a 25 MiB gradient bucket only if the test was all_reduce_perf.";
  return reach + ", the size nearest to a 25 MiB gradient bucket.";
}

}  // namespace ddpbench
