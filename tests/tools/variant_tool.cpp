// Usage: variant_tool CONFIG ROUNDS GPU...
//
// Times the tuned engine with the kernels of each GPU (own, v100, a40 or a100), in turns on the GPU
// at hand. Prints "GPU MS" per round.

#include <fmt/format.h>

#include <span>

#include "config/study.hpp"
#include "engine/studies/measure/measure.hpp"
#include "engine/tuned/graph/tuned.hpp"
#include "gpu_names.hpp"
#include "step_clock.hpp"

int main(int argc, char** argv) {
  using namespace ddpbench;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Settings settings = expand(read_study(arguments.at(0))).front().settings;
  Session session(Launch{}, make_job_config(settings));
  session.job().guarded([&] {
    const Config config = session.start("variants", {settings}).front();
    const Device& device = session.device();
    const std::int64_t classes = session.inputs().classes(config);
    const auto feed = make_synthetic_feed(config, classes, 0, device);
    for (int round = 0; round < std::stoi(arguments.at(1)); ++round) {
      for (const std::string& name : std::span(arguments).subspan(2)) {
        session.job().progress("timing " + name);
        Timeline untimed;
        const auto engine = make_tuned_engine(config, classes, device, nullptr, untimed,
                                              {.act_as = gpu_named(name.c_str())});
        fmt::print("{} {}\n", name, step_ms(*engine, *feed, config, device));
      }
    }
  });
  session.end();
}
