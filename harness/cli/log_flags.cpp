#include "cli/log_flags.hpp"

#include <CLI/CLI.hpp>

#include "cli/help/help_text.hpp"

namespace ddpbench {

void add_log_flags(CLI::App& parser, ImportOptions& options) {
  parser
      .add_option("--global-batch", options.global_batch,
                  "Samples per step over all ranks, for a log that does not state it")
      ->check(CLI::Range(1, 1'000'000'000).description(""))
      ->type_name("N")
      ->group(kLogFlagGroup);
  parser
      .add_option("--world-size", options.world_size,
                  "The number of ranks, for a log that does not state it")
      ->check(CLI::Range(1, 100'000'000).description(""))
      ->type_name("N")
      ->group(kLogFlagGroup);
  const auto add_field = [&](const char* flag, std::string& name, const char* help) {
    return parser.add_option(flag, name, help)->type_name("NAME")->group(kLogFlagGroup);
  };
  FieldNames& fields = options.fields;
  add_field("--step-field", fields.step,
            "The step counter, or a progress bar's title or number of steps");
  CLI::Option* time = add_field("--time-field", fields.time, "One step's time");
  add_field("--interval-field", fields.interval, "The time since the line before")->excludes(time);
  add_field("--clock-field", fields.clock, "A time stamp, or the time since some start");
  add_field("--data-field", fields.data, "One step's wait for data");
  add_field("--batch-field", fields.batch, "Samples per step over all ranks");
  add_field("--time-unit", fields.time_unit,
            "s or ms, for times that the log prints without a unit")
      ->check(CLI::IsMember({"s", "ms"}).description(""))
      ->type_name("UNIT");
}

}  // namespace ddpbench
