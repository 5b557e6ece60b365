#include <array>

#include "fuzz.hpp"
#include "importers/inputs.hpp"
#include "results/io/json.hpp"

void ddpbench::read_bytes(std::string_view bytes, const Scratch& folder) {
  const std::array<FieldNames, 5> flags = {{{},
                                            {.time_unit = "ms"},
                                            {.step = "step", .time = "time", .batch = "loss"},
                                            {.interval = "time", .data = "data_time"},
                                            {.clock = "time"}}};
  const ImportOptions options{.fields = flags.at(bytes.size() % flags.size())};
  for (const StoredResult& stored : read_log(folder.write("steps.log", bytes), options).results) {
    must_work([&] { from_json_text<Result>(to_json_text(stored.result), "again"); });
  }
}
