#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <cstdio>

#include "analysis/diagnose/diagnosis_plan.hpp"
#include "analysis/findings/remedies.hpp"
#include "config/config_text.hpp"
#include "config/options.hpp"
#include "config/workload_spec.hpp"
#include "engine/data/feed/gpu_queues.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/studies/measure/launch_case.hpp"
#include "engine/studies/studies.hpp"
#include "report/terminal/result_text.hpp"
#include "results/io/json.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

namespace fs = std::filesystem;

/// What the other ranks need of a trial.
nlohmann::json trial_to_json(const Trial& trial) {
  std::map<std::string, std::string> changes;
  for (const auto& [key, value] : trial.changes) changes[key] = to_text(value);
  return {{"name", trial.name},
          {"changes", changes},
          {"collectives", trial.collectives},
          {"remedy", trial.remedy}};
}

Trial trial_from_json(const nlohmann::json& json) {
  Trial trial{.name = json.at("name").get<std::string>(),
              .collectives = json.at("collectives").get<bool>(),
              .remedy = json.at("remedy").get<bool>()};
  for (const auto& change : json.at("changes").items()) {
    const Option& option = find_option(change.key());
    trial.changes[option.key] = parse_setting(option, change.value().get<std::string>());
  }
  return trial;
}

/// A saved config must also work from another folder.
Settings with_absolute_paths(Settings settings) {
  for (auto& [key, value] : settings) {
    auto* text = std::get_if<std::string>(&value);
    if (text != nullptr && is_path_setting(key, *text)) {
      *text = fs::absolute(*text).string();
    }
  }
  return settings;
}

void check_fits_experiments(const Config& config, const Settings& asked) {
  auto refused = first_changed_with(asked, &OptionFacts::not_in_diagnose);
  if (config.epochs) refused = "epochs";  // They may be the workload's default.
  if (!config.inject.layer.empty()) refused = "inject's layer";
  if (config.spec().traits.own_data && config.data != "synthetic") {
    refused = config.workload + "'s data from a file, as it has no loader to experiment with";
  }
  if (config.spec().fixed_recipe) refused = config.workload;
  if (refused) throw InputError("diagnose does not take " + *refused + ": use run");
}

/// Every experiment runs on the calling thread, so that those of one shape share cuDNN's
/// autotuning. None may therefore change `cudnn_benchmark`.
class Diagnoser {
 public:
  Diagnoser(const Launch& launch, StudyConfig study, double budget_s)
      : began_ms_(host_ms() - 1000 * process_age_s().value_or(0)),
        study_(std::move(study)),
        settings_(only_case(study_, launch.size)),
        session_(launch, make_job_config(settings_)),
        plan_(budget_s) {}

  int run(const OptionalPath& out) {
    session_.job().guarded([&] {
      prepare(out);
      while (const auto trial = agree_on_next()) measure(*trial);
      if (session_.rank() == 0) conclude(std::nullopt);
    });
    session_.end();
    return concluded_.value_or(Status::complete) == Status::complete ? kExitDone : kExitFailed;
  }

 private:
  double elapsed_s() const { return (host_ms() - began_ms_) / 1000; }

  void prepare(const OptionalPath& out) {
    check_fits_experiments(make_config(settings_, session_.job().launch().size, /*on_gpu=*/false),
                           settings_);
    if (session_.rank() == 0 && out) {
      check_output_folder(*out);
      if (fs::exists(*out / kExperimentsFolder) || fs::exists(*out / kBestConfigFile)) {
        throw InputError(out->string() +
                         ": already holds a diagnosis's files; choose another folder with --out");
      }
    }
    make_room_for_gpu_decoder();  // One of the remedies.
    const Config config = session_.start("diagnose", {settings_}).front();
    if (config.steps || config.measure_s || config.warmup) {
      log::info("steps and warmup do not apply: the budget sets how long each experiment runs");
    }
    settings_["steps"] = settings_["warmup"] = std::string("auto");
    if (session_.rank() != 0) return;
    folder_ = out ? *out : create_default_folder("diagnose");
    lock_.emplace(folder_);
  }

  /// The batch that the user's run had, where `max` or `global_batch` would give another now.
  Settings with_batch(Settings changes) const {
    const auto& outcomes = plan_.outcomes();
    if (outcomes.empty() ||
        std::holds_alternative<std::int64_t>(outcomes[0].result.config.at("batch_size"))) {
      return changes;
    }
    const Summary summary = outcomes[0].result.summary.value_or(Summary{});
    changes.try_emplace("batch_size", summary.batch_size.value_or(1));
    return changes;
  }

  std::optional<Trial> agree_on_next() {
    std::optional<Trial> planned;
    if (session_.rank() == 0 && !concluded_) planned = plan_.next(elapsed_s());
    Trial sent = planned.value_or(Trial{});
    sent.changes = with_batch(sent.changes);
    const nlohmann::json own = planned ? trial_to_json(sent) : nlohmann::json();
    const nlohmann::json agreed = all_gather_values(session_.job().everyone(), own).front();
    if (agreed.is_null()) return std::nullopt;
    planned_ = planned.value_or(Trial{});
    return trial_from_json(agreed);
  }

  Config config_for(const Trial& trial) {
    const int launched = session_.job().launch().size;
    Settings settings = settings_;
    for (const auto& [key, value] : trial.changes) settings[key] = value;
    if (trial.changes.contains("batch_size")) settings["global_batch"] = Setting();
    // Without the other ranks, a delay that was planted in them or in the all-reduce is dropped.
    if (why_not_applicable(settings, launched) && trial.changes.contains("world_size")) {
      settings["inject"] = Setting();
    }
    return make_config(settings, launched, session_.device().gpu().has_value());
  }

  void measure(const Trial& trial) {
    const double started_s = elapsed_s();
    const Config config = config_for(trial);
    const CaseRequest request{
        .config = config,
        .key = "experiment-" + trial.name,
        .folder = folder_ / kExperimentsFolder / trial.name,
        .name = trial.name,
        .survive_out_of_memory = trial.remedy && config.world_size > 1 && session_.device().gpu(),
        .collectives = trial.collectives,
        // On a CPU, training would gain the cores of the loader or the ranks that were removed.
        .threads = trial.remedy ? std::nullopt : baseline_threads_,
        .limits = TimeLimits{1000 * plan_.window_s(), began_ms_ + 1000 * plan_.deadline_s()},
        .show = [&](const Result& result) {
          record({planned_, result, elapsed_s() - started_s});
        }};
    log::info(fmt::format("{:.0f} s: {} {}", started_s, trial.name, as_flags(planned_.changes)));
    launch_case(session_, request);
    if (trial.name == kBaseline) baseline_threads_ = at::get_num_threads();
  }

  /// Also called, on another thread, when the job is stopped during an experiment.
  void record(Outcome outcome) {
    const Result last = outcome.result;
    plan_.record(std::move(outcome));
    if (plan_.outcomes().size() == 1) {
      std::error_code ignored;  // The steps only add charts, and the experiment keeps its own.
      fs::copy_file(folder_ / kExperimentsFolder / kBaseline / kStepsFile, folder_ / kStepsFile,
                    fs::copy_options::overwrite_existing, ignored);
    }
    if (last.status == Status::interrupted || last.status == Status::failed) {
      return conclude(Stop{.status = last.status, .message = last.error.value_or("")});
    }
    Result so_far = plan_.result(elapsed_s());
    so_far.status = Status::running;
    save(so_far);
  }

  void save(const Result& result) const {
    write_file_atomically(folder_ / kResultFile, to_json_text(result));
    const Outcome* best =
        find_outcome(plan_.outcomes(), result.diagnosis.value_or(Diagnosis{}).best.value_or(""));
    if (best == nullptr) return;
    StudyConfig study = study_;
    if (best->trial.remedy) apply_flags(study, with_batch(best->trial.changes));
    std::string comment = fmt::format("Measured as {}/{}, on {} rank(s).", kExperimentsFolder,
                                      best->trial.name, best->result.ranks.size());
    if (changes_arithmetic(best->trial.changes))
      comment += "\nIt changes the training's arithmetic.";
    study.given.try_emplace("workload", settings_.at("workload"));  // An empty file is no config.
    write_file_atomically(folder_ / kBestConfigFile,
                          config_text(with_absolute_paths(study.given), comment));
  }

  void conclude(const std::optional<Stop>& stop) {
    if (concluded_) return;
    Result result = plan_.result(elapsed_s());
    if (stop) {
      result.status = stop->status;
      result.error = stop->message;
    }
    concluded_ = result.status;
    std::fputs(render_diagnosis_text(result).c_str(), stdout);
    std::fflush(stdout);
    save(result);
    log::info("wrote " + folder_.string());
  }

  double began_ms_;
  StudyConfig study_;
  Settings settings_;
  Session session_;
  std::optional<int> baseline_threads_;
  // The rest is used on rank 0 alone.
  DiagnosisPlan plan_;
  Trial planned_;
  fs::path folder_;
  std::optional<FolderLock> lock_;
  std::optional<Status> concluded_;
};

}  // namespace

int diagnose_study(const Launch& launch, const StudyConfig& study, const OptionalPath& out,
                   double budget_s) {
  return Diagnoser(launch, study, budget_s).run(out);
}

}  // namespace ddpbench
