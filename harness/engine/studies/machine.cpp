#include <cstdio>

#include "config/options.hpp"
#include "engine/studies/session/agreement.hpp"
#include "engine/studies/session/session.hpp"
#include "engine/studies/session/survey.hpp"
#include "engine/studies/studies.hpp"
#include "report/run/machine_text.hpp"
#include "results/io/json.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

/// A GPU that this build cannot use is reported as a warning, not as an error.
Software inspect_software(Survey& survey) {
  try {
    const GpuSearch found = find_gpus();
    if (found.count > 0) return software_of(*open_device(describe_gpu(0)));
    if (!survey.machine.hosts.front().gpus.empty()) {
      survey.warnings.push_back("This host has GPUs, but ddpbench would run on the CPU, because " +
                                found.why_none + ".");
    }
  } catch (const UnsupportedError& error) {
    survey.warnings.emplace_back(error.what());
  }
  return software_of(Device());
}

void print_inventory(Survey survey, bool as_json) {
  const Software software = inspect_software(survey);
  const std::string text = as_json
                               ? to_json_text(Inventory{survey.machine, software, survey.warnings})
                               : render_machine_text(survey.machine, software, survey.warnings);
  std::fputs(text.c_str(), stdout);
}

}  // namespace

int machine_study(const Launch& launch, const OptionalPath& data, bool as_json) {
  Job job(launch, make_job_config(default_settings()).timeout_s);
  job.guarded([&] {
    require_same_program(job.everyone(), "machine");
    job.progress("taking the machine's inventory");
    if (data && !std::filesystem::is_directory(*data)) {
      throw InputError("--data " + data->string() + ": no such folder");
    }
    Survey survey = survey_machine(job.everyone(), launch.launcher, data);
    if (launch.rank == 0) print_inventory(std::move(survey), as_json);
    job.everyone().barrier();  // The inventory helps most on a host that fails below.
    require_given_gpus(launch, "");
  });
  job.leave();
  return kExitDone;
}

}  // namespace ddpbench
