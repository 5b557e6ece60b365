// Usage: overhead_tool CONFIG FOLDER ROUNDS
//
// What measuring costs: on one rank, takes turns between a real measured run and the same steps in
// a loop with no timeline, recorder or telemetry. One thread runs both, so both use the same cuDNN
// algorithms. Prints "measured MS" and "bare MS" per round, by a synchronised host clock.

#include <fmt/format.h>

#include "config/study.hpp"
#include "engine/stock/trainer.hpp"
#include "engine/studies/measure/measure.hpp"
#include "step_clock.hpp"

namespace ddpbench {
namespace {

double bare_step_ms(Session& session, const Config& config) {
  const Device& device = session.device();
  const std::int64_t classes = session.inputs().classes(config);
  Timeline untimed;
  Trainer trainer(config, classes, device, config.distributed() ? &session.group(1) : nullptr,
                  untimed);
  const auto feed = make_synthetic_feed(config, classes, 0, device);
  return step_ms(trainer, *feed, config, device);
}

}  // namespace
}  // namespace ddpbench

int main(int argc, char** argv) {
  using namespace ddpbench;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::vector<StudyCase> cases = expand(read_study(arguments.at(0)));
  std::vector<Settings> settings;
  settings.reserve(cases.size());
  for (const StudyCase& one : cases) settings.push_back(one.settings);
  Session session(Launch{}, make_job_config(settings[0]));
  session.job().guarded([&] {
    int run = 0;
    for (const Config& config : session.start("overhead", settings)) {
      for (int round = 0; round < std::stoi(arguments.at(2)); ++round) {
        const std::string key = std::to_string(run++);
        measure_case(session, {.config = config,
                               .key = key,
                               .folder = std::filesystem::path(arguments.at(1)) / key,
                               .show = [](const Result& result) {
                                 fmt::print("measured {}\n",
                                            result.ranks[0].host_clock_step_ms.value());
                               }});
        fmt::print("bare {}\n", bare_step_ms(session, config));
        session.device().release_memory();
      }
    }
  });
  session.end();
}
