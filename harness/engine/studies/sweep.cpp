#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "config/workload_spec.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/studies/measure/launch_case.hpp"
#include "engine/studies/probes/hardware_timing.hpp"
#include "engine/studies/studies.hpp"
#include "engine/studies/sweep_plan.hpp"
#include "report/probes/hardware_text.hpp"
#include "report/terminal/sweep_text.hpp"
#include "results/io/json.hpp"
#include "results/io/result_writer.hpp"
#include "results/io/stored_file.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

namespace fs = std::filesystem;

std::optional<Result> read_if_present(const fs::path& folder) {
  const fs::path file = folder / kResultFile;
  if (!fs::exists(file)) return std::nullopt;
  try {
    return read_stored<Result>(file);
  } catch (const InputError& error) {
    throw InputError(std::string(error.what()) +
                     "; delete it, and --resume measures that run again");
  }
}

/// The result of a run that need not be repeated. What a killed or failed attempt left is removed.
std::optional<Result> keep_if_finished(const fs::path& folder) {
  std::optional<Result> result = read_if_present(folder);
  if (!result) return std::nullopt;
  for (const Status status : {Status::complete, Status::out_of_memory, Status::unsupported}) {
    if (result->status == status) return result;
  }
  fs::remove(folder / kResultFile);
  return std::nullopt;
}

class Sweep {
 public:
  Sweep(const Launch& launch, SweepPlan plan)
      : plan_(std::move(plan)), session_(launch, make_job_config(plan_.cases[0].settings)) {}

  int run(const OptionalPath& out, bool resume) {
    Job& job = session_.job();
    job.guarded([&] {
      const std::vector<bool> finished = prepare(out, resume);
      job.after_stop([this] { print_table(); });
      if (std::ranges::count(finished, false) > 0)
        with_fresh_autotuning(session_, [&] { measure_hardware(); });
      for (std::size_t i = 0; i < plan_.runs.size();) {
        with_fresh_autotuning(session_, [&] {
          do {
            if (!finished[i]) measure(i);
          } while (++i < plan_.runs.size() && plan_.shares_autotuning(i));
        });
      }
    });
    job.after_stop({});
    print_table();
    log::info("wrote " + folder_.string());
    session_.end();
    const auto count = [&](Status status) {
      return std::count_if(results_.begin(), results_.end(),
                           [&](const Result& result) { return result.status == status; });
    };
    const bool useful = count(Status::complete) > 0 && count(Status::failed) == 0;
    return session_.rank() != 0 || useful ? kExitDone : kExitFailed;
  }

 private:
  void print_table() {
    const std::lock_guard lock(results_mutex_);
    if (results_.empty()) return;
    std::fputs(render_sweep_text(results_, plan_.skipped).c_str(), stdout);
    std::fflush(stdout);
    for (const Result& result : results_) {
      for (const std::string& slow : slow_hardware_sentences(result)) session_.warn_once(slow);
    }
  }

  /// A requeued job may land on another node, or meet a new build.
  void warn_of_other_machine() {
    const Software software = software_of(session_.device());
    for (const Result& kept : results_) {
      if (kept.status != Status::complete || kept.ranks.empty()) continue;
      if (kept.ranks[0].host != session_.placements()[0].host) {
        session_.warn_once(
            fmt::format("earlier runs of this sweep were on {}", kept.ranks[0].host));
      }
      if (kept.software != software) {
        session_.warn_once(
            "earlier runs of this sweep used other software, so reports keep them apart");
      }
    }
  }

  /// Reports group runs by their label, so a new one would split the sweep in two. Only a default
  /// label, which names the host, follows the sweep to another host.
  void keep_label(const fs::path& index_file) {
    for (const PlannedRun& run : plan_.runs) {
      const auto earlier = read_if_present(folder_ / run.folder);
      if (!earlier || earlier->ranks.empty()) continue;
      const auto& given = session_.given_label();
      if (given && *given != earlier->label) {
        throw InputError(fmt::format("{}: cannot resume, as label was {} and is now {}",
                                     index_file.string(), in_quotes(earlier->label),
                                     in_quotes(*given)));
      }
      const std::string& host = earlier->ranks[0].host;
      const bool was_default = earlier->label.find(" on " + host) != std::string::npos;
      if (!was_default || host == session_.placements()[0].host) session_.set_label(earlier->label);
      return;
    }
  }

  /// Returns, for each run, whether an earlier launch finished it.
  std::vector<bool> prepare(const OptionalPath& out, bool resume) {
    const bool resuming = session_.rank() == 0 && resume && fs::exists(*out / kSweepFile);
    if (session_.rank() == 0 && out && !resuming) {
      if (fs::exists(*out / kSweepFile)) {
        throw InputError(out->string() + ": already holds a sweep; --resume continues it");
      }
      check_output_folder(*out);
    }
    std::vector<Settings> cases;
    for (const StudyCase& planned : plan_.cases) cases.push_back(planned.settings);
    configs_ = session_.start("sweep", cases);
    const auto finished = session_.rank() == 0 ? open_folder(out, resuming) : std::vector<bool>();
    return all_gather_values(session_.job().everyone(), finished).front();
  }

  std::vector<bool> open_folder(const OptionalPath& out, bool resuming) {
    folder_ = out ? *out : create_default_folder("sweep");
    lock_.emplace(folder_);
    SweepIndex index{.skipped = plan_.skipped};
    for (const PlannedRun& run : plan_.runs) {
      index.runs.push_back(run.folder);
      index.configs.push_back(configs_[run.case_index].stored);
    }
    const fs::path file = folder_ / kSweepFile;
    std::vector<bool> finished(plan_.runs.size());
    if (resuming) check_same_sweep(read_stored<SweepIndex>(file), index, file.string());
    if (resuming) keep_label(file);
    write_file_atomically(file, to_json_text(index));
    if (!resuming) return finished;
    for (std::size_t i = 0; i < plan_.runs.size(); ++i) {
      if (auto result = keep_if_finished(folder_ / plan_.runs[i].folder)) {
        results_.push_back(*std::move(result));
        finished[i] = true;
      }
    }
    log::info(
        fmt::format("resuming: {} of {} runs are finished", results_.size(), finished.size()));
    warn_of_other_machine();
    return finished;
  }

  void measure_hardware() {
    // A workload that only sleeps is as fast on any hardware.
    if (std::ranges::all_of(configs_, [](const Config& each) { return each.spec().traits.sleeps; }))
      return;
    Job& job = session_.job();
    const int ranks = std::ranges::max(configs_, {}, &Config::world_size).world_size;
    if (session_.rank() < ranks) {
      Rendezvous rendezvous(job.everyone().store(), "rates", session_.rank(), ranks);
      const Survey survey = survey_machine(rendezvous, session_.binder(), std::nullopt);
      rates_ = measure_machine_rates(session_, rendezvous, survey);
    } else {
      job.idle();
    }
    job.everyone().barrier();
  }

  void measure(std::size_t index) {
    const PlannedRun& run = plan_.runs[index];
    const std::string& name = plan_.cases[run.case_index].name;
    const int ranks = configs_[run.case_index].world_size;
    const CaseRequest request{
        .config = configs_[run.case_index],
        .key = fmt::format("run{}", index),
        .folder = folder_ / run.folder,
        .name = name.empty() ? std::nullopt : std::optional(name),
        .repeat = run.repeat,
        .survive_out_of_memory = true,
        .rates = rates_ ? rates_of_first_ranks(*rates_, session_, ranks) : nullptr,
        .show = [&](const Result& result) {
          const std::lock_guard lock(results_mutex_);
          results_.push_back(result);
        }};
    const WorkloadSpec& spec = request.config.spec();
    const std::string shown = describe_sweep_case(name, request.config.stored,
                                                  spec.unit == "images" && !spec.traits.own_data);
    log::info(fmt::format("run {}/{}: {}{}repeat {}", index + 1, plan_.runs.size(), shown,
                          name.empty() ? "" : ", ", run.repeat));
    launch_case(session_, request);
  }

  SweepPlan plan_;
  Session session_;
  std::vector<Config> configs_;
  std::optional<MachineRates> rates_;
  fs::path folder_;
  std::optional<FolderLock> lock_;
  std::mutex results_mutex_;
  std::vector<Result> results_;  ///< On rank 0.
};

}  // namespace

int sweep_study(const Launch& launch, const StudyConfig& study, const OptionalPath& out,
                bool resume) {
  return Sweep(launch, plan_sweep(study, launch.size)).run(out, resume);
}

}  // namespace ddpbench
