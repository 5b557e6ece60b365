#include "watch/job_diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/diagnosis_plan.hpp"
#include "analysis/findings/remedies.hpp"
#include "report/terminal/result_text.hpp"
#include "results/io/json.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/shell.hpp"
#include "support/system.hpp"
#include "support/text.hpp"
#include "watch/watch.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kFewestExperimentSteps = 10;
/// Each experiment pays for a start of the job, which takes longer than a window.
constexpr double kWindowsPerStart = 2;

std::string describe_trial(const Trial& trial) {
  std::string changes = as_job_settings(trial.changes);
  if (!trial.collectives)
    changes += changes.empty() ? "no gradient exchange" : ", no gradient exchange";
  return fmt::format("{} ({})", trial.name, changes.empty() ? "the job as it is" : changes);
}

class JobDiagnoser {
 public:
  JobDiagnoser(WatchRequest request, double budget_s)
      : request_(std::move(request)), lock_(request_.folder), plan_(budget_s) {}

  int run() {
    log::info("diagnose starts your job several times, each time for a few seconds of steps: " +
              as_shell_line(request_.command));
    log::info(
        "after a baseline, the experiments replay one batch, skip the gradient exchange, and try "
        "other settings, as far as each applies. They change the training, so each run is killed "
        "before it can write a checkpoint. The job's logs do get their lines.");
    log::info(
        "not protected: files that the job opens before it starts to train, and files that it "
        "changes through a C library such as HDF5, or through another program. Only common "
        "commands such as rm, mv, cp and rsync are caught.");
    int interrupted_by = 0;
    while (interrupted_by == 0) {
      const auto trial = plan_.next(elapsed_s());
      if (!trial) break;
      interrupted_by = try_out(*trial);
      if (plan_.outcomes().size() == 1) announce_plan();
      save(conclusion(interrupted_by));
    }
    const Result result = conclusion(interrupted_by);
    save(result);
    if (plan_.outcomes().front().measured()) {
      fmt::print("{}", render_diagnosis_text(result));
      std::fflush(stdout);
    } else {
      log::error(
          result.error.value_or("The job has no rate, because its batch size was not seen. "
                                "Call ddpbench.step(samples=N) after each step."));
    }
    log::info("wrote " + request_.folder.string());
    if (interrupted_by != 0) return kExitSignalBase + interrupted_by;
    return plan_.outcomes().front().measured() ? kExitDone : kExitFailed;
  }

 private:
  double elapsed_s() const { return (host_ms() - began_ms_) / 1000; }

  void announce_plan() const {
    std::vector<std::string> planned;
    for (const Trial& trial : plan_.upcoming()) planned.push_back(describe_trial(trial));
    if (!planned.empty()) log::info("next, as far as the budget allows: " + join(planned, "; "));
  }

  /// Returns the signal with which the user interrupted it, or 0.
  int try_out(const Trial& trial) {
    log::info("running " + describe_trial(trial));
    WatchRequest request = request_;
    request.folder = request_.folder / kExperimentsFolder / trial.name;
    request.stop = {.steps = kFewestExperimentSteps,
                    .seconds = kWindowsPerStart * plan_.window_s(),
                    .whole_rounds = true};
    request.experiment = trial.changes;
    if (!trial.collectives) request.experiment->emplace("collectives", false);
    request.deadline_ms = began_ms_ + 1000 * plan_.deadline_s();
    const double began_s = elapsed_s();
    WatchOutcome outcome = watch_job(request);
    if (!outcome.result) throw std::runtime_error("cannot read the experiment " + trial.name);
    if (outcome.about_to_save) {
      log::info("ended it early, because the job was about to write " + *outcome.about_to_save);
    }
    if (auto& error = outcome.result->error) {
      *error += fmt::format(" The job's output is in {}/{}/{}.", kExperimentsFolder, trial.name,
                            kJobOutputFile);
    }
    plan_.record({trial, *std::move(outcome.result), elapsed_s() - began_s});
    return outcome.interrupted_by;
  }

  Result conclusion(int interrupted_by) const {
    Result result = plan_.result(elapsed_s());
    if (interrupted_by != 0) result.status = Status::interrupted;
    return result;
  }

  void save(const Result& result) const {
    write_file_atomically(request_.folder / kResultFile, to_json_text(result));
  }

  const WatchRequest request_;
  const FolderLock lock_;
  const double began_ms_ = host_ms();
  DiagnosisPlan plan_;
};

}  // namespace

int diagnose_job(const std::vector<std::string>& command, const std::optional<fs::path>& out,
                 const std::optional<std::string>& label, double budget_s) {
  if (out) check_output_folder(*out);
  const fs::path folder = out ? *out : create_default_folder("diagnose");
  return JobDiagnoser({.command = command, .folder = folder, .label = label}, budget_s).run();
}

}  // namespace ddpbench
