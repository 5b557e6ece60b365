#include "config/config.hpp"
#include "config/study.hpp"
#include "fuzz.hpp"

void ddpbench::read_bytes(std::string_view bytes, const Scratch& folder) {
  const std::vector<StudyCase> cases = expand(read_study(folder.write("config.yaml", bytes)));
  for (const StudyCase* each : {&cases.front(), &cases.back()}) {
    make_job_config(each->settings);
    make_config(each->settings, 8, /*on_gpu=*/true);
  }
}
