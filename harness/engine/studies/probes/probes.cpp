#include "engine/studies/probes/probes.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "engine/studies/measure/description.hpp"
#include "report/terminal/result_text.hpp"
#include "results/io/json.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

void conclude(Probe& probe, Status status, std::optional<std::string> error) {
  if (!probe.record) return;
  probe.record->finish(status, std::move(error));
  log::clear_progress();
  const Result result = probe.record->result();
  const std::string text =
      probe.as_json ? to_json_text(result) : to_plain_text(probe_document(result, false));
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
  probe.record->save();
}

void open_record(Probe& probe, const std::filesystem::path& folder) {
  Result result = describe_case(probe.session, probe.config, probe.survey);
  // The loader's figures and these caveats describe training steps, and a probe takes none.
  result.loader.reset();
  for (const char* caveat :
       {"injected", "timed_workload", "synthetic_data", "data_in_page_cache"}) {
    std::erase(result.caveats, caveat);
  }
  probe.record.emplace(folder, std::move(result));
  probe.session.job().on_stop(
      [&probe](const Stop& stop) { conclude(probe, stop.status, stop.message); });
}

}  // namespace

void Probe::edit(const std::function<void(Result&)>& change) {
  if (record) record->edit(change);
}

void Probe::stage(const std::string& what) {
  session.job().progress(what);
  log::progress(what);
}

int run_probe(const std::string& command, const std::string& own_flags, const Launch& launch,
              const StudyConfig& study, const OptionalPath& out,
              const std::function<void(const Probe&)>& check,
              const std::function<void(Probe&)>& measure) {
  if (!study.axes.empty()) {
    throw InputError(
        fmt::format("the config sweeps {}, but {} takes one configuration: fix each "
                    "swept key with its flag",
                    study.axes[0].key, command));
  }
  const Settings settings = expand(study).front().settings;
  Session session(launch, make_job_config(settings));
  Job& job = session.job();
  std::optional<Probe> held;  // Outside guarded(), where an error would unwind it.
  job.guarded([&] {
    if (launch.rank == 0 && out) check_output_folder(*out);
    const Config config = session.start(command + " " + own_flags, {settings}).front();
    if (launch.rank >= config.world_size) return;
    Probe& probe =
        held.emplace(session, config,
                     Rendezvous(job.everyone().store(), command, launch.rank, config.world_size));
    check(probe);
    job.progress("taking the machine's inventory");
    const auto images = session.inputs().images(config);
    probe.survey = survey_machine(probe.rendezvous, session.binder(),
                                  images ? std::optional(images->info().root) : std::nullopt,
                                  session.placements());
    std::filesystem::path folder;
    if (launch.rank == 0) open_record(probe, folder = out ? *out : create_default_folder(command));
    measure(probe);
    job.on_stop({});
    conclude(probe, Status::complete, std::nullopt);
    log::info("wrote " + folder.string());
  });
  session.end();
  return kExitDone;
}

}  // namespace ddpbench
