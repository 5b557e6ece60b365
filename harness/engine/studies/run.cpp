#include <cstdio>

#include "engine/studies/measure/measure.hpp"
#include "engine/studies/studies.hpp"
#include "report/terminal/result_text.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {

Settings only_case(const StudyConfig& study, int launched) {
  if (!study.axes.empty()) {
    throw InputError("the config sweeps " + study.axes[0].key +
                     ": use `ddpbench sweep`, or fix each swept key with its flag");
  }
  Settings settings = expand(study).front().settings;
  if (make_job_config(settings).repeats > 1) {
    throw InputError("repeats needs `ddpbench sweep`, which also takes a single configuration");
  }
  const Config config = make_config(settings, launched, /*on_gpu=*/false);
  if (settings.at("sync_bn") == Setting(true) && !config.sync_bn) {
    log::info("sync_bn does not apply to one rank: as in PyTorch, plain BatchNorm runs");
  }
  return settings;
}

int run_study(const Launch& launch, const StudyConfig& study, const OptionalPath& out) {
  const Settings settings = only_case(study, launch.size);
  Session session(launch, make_job_config(settings));
  CaseRequest request{.key = "run", .show = [](const Result& result) {
                        std::fputs(render_run_text(result).c_str(), stdout);
                        std::fflush(stdout);
                      }};
  session.job().guarded([&] {
    if (launch.rank == 0 && out) check_output_folder(*out);
    request.config = session.start("run", {settings}).front();
    if (launch.rank == 0) request.folder = out ? *out : create_default_folder("run");
  });
  Status status = Status::complete;
  if (launch.rank < request.config.world_size) status = measure_case(session, request);
  log::info("wrote " + request.folder.string());
  session.end();
  return status == Status::complete ? kExitDone : kExitFailed;
}

void refuse_launch(const Launch& launch, const std::string& message) {
  constexpr double kJoinTimeoutS = 30;
  const Stop refusal{.exit_code = kExitBadInput, .message = message};
  Job(launch, kJoinTimeoutS, refusal).fail(refusal);
}

}  // namespace ddpbench
