#include "watch/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "analysis/findings/findings.hpp"
#include "importers/watched/watch_folder.hpp"
#include "importers/watched/watched_profile.hpp"
#include "results/io/result_writer.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/system.hpp"
#include "watch/host_recorder.hpp"
#include "watch/recorder_folder.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr double kIdlePollMs = 1000;
constexpr double kShortestPollMs = 200;
/// Reading the ranks' files takes a core from the job, so it may fill this share of the time.
constexpr double kReadingShare = 0.02;
constexpr double kOtherHostsPatienceMs = 10'000;

class Watch {
 public:
  explicit Watch(const WatchRequest& request)
      : request_(request),
        recorder_(request.folder),
        choice_{.with_epoch_starts = request.experiment.has_value()} {}

  WatchOutcome run() && {
    const JobCommand command = with_python_path(request_.command, recorder_.path());
    claim_folder();
    start(command);
    {
      const std::jthread host_recorder = record_host(request_.folder);
      follow();
    }
    outcome_.interrupted_by = job_->interrupted_by();
    job_.reset();
    if (killed_) outcome_.exit = {};
    if (writer_) warn_on_error([&] { conclude(); });
    return std::move(outcome_);
  }

 private:
  static void warn_on_error(const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      log::warn(error.what());
    }
  }

  void claim_folder() {
    check_output_folder(request_.folder);
    const RecorderOptions options{request_.profile, request_.stop.has_value(), request_.experiment};
    if (!fs::exists(request_.folder / kRanksFolder) && recorder_.create(options)) {
      writer_.emplace(request_.folder);
      return writer_->write(first_result_);
    }
    if (recorder_.join_if_present()) return;
    throw InputError(request_.folder.string() +
                     ": already holds a watched job; choose another folder with --out");
  }

  void start(const JobCommand& command) {
    try {
      job_.emplace(command, request_.experiment ? std::optional(request_.folder / kJobOutputFile)
                                                : std::nullopt);
    } catch (const InputError&) {
      if (writer_) leave_nothing();
      throw;
    }
  }

  /// So that the same --out can be used again.
  void leave_nothing() const {
    recorder_.remove();
    std::error_code not_empty;
    for (const char* name : {kResultFile, kStepsFile, kRanksFolder, kHostsFolder, ""}) {
      fs::remove(request_.folder / name, not_empty);
    }
  }

  void follow() {
    // Another host's `watch` may ask the ranks to stop, and only this one can kill those here.
    bool supervising = !writer_ || request_.stop;
    double poll_ms = request_.stop ? kShortestPollMs : kIdlePollMs;
    while (!job_->wait_ms(poll_ms)) {
      if (writer_) recorder_.keep_alive();
      if (!supervising) continue;
      const double began_ms = host_ms();
      try {
        supervise();
      } catch (const std::exception& error) {
        log::warn(error.what());
        supervising = false;
        if (request_.experiment) job_->kill_all();
      }
      const double pause_ms = choice_.window ? 0 : (host_ms() - began_ms) / kReadingShare;
      poll_ms = std::max(kShortestPollMs, pause_ms);
    }
    outcome_.exit = *job_->wait_ms(0);
  }

  void supervise() {
    if (writer_ && !choice_.window) {
      if (const auto plan = plan_stop(request_.folder, *request_.stop, choice_.with_epoch_starts)) {
        choice_.window = plan->window;
        recorder_.ask_to_stop(plan->last_step);
      }
    }
    if (request_.experiment) return end_experiment_if_due();
    if (recorder_.was_asked_to_stop()) end_job_if_stopped();
  }

  /// A job that ends its training by itself, before the last step, is left to go on.
  void end_job_if_stopped() {
    const std::vector<RankFacts> ranks = read_rank_facts(request_.folder);
    if (!any_has_ended(ranks, "stop")) return;
    if (!first_stop_ms_) first_stop_ms_ = host_ms();
    if (!all_have_ended(ranks) && host_ms() - *first_stop_ms_ < kLastRankPatienceMs) return;
    job_->wait_ms(kShortestPollMs);  // A launcher may still be passing on the ranks' last output.
    kill_job();
    log::info("--steps was reached, so the command was killed. Nothing after its training ran.");
  }

  void end_experiment_if_due() {
    outcome_.about_to_save = recorder_.about_to_save();
    out_of_time_ = request_.deadline_ms && host_ms() > *request_.deadline_ms;
    if (!choice_.window && !outcome_.about_to_save && !out_of_time_ && !job_->interrupted_by() &&
        !any_has_ended(read_rank_facts(request_.folder), "error")) {
      return;
    }
    recorder_.ask_to_stop(0);  // For ranks on other hosts.
    kill_job();
  }

  void kill_job() {
    killed_ = true;
    job_->kill_all();
  }

  static bool any_has_ended(const std::vector<RankFacts>& ranks, const char* how) {
    return std::ranges::count(ranks, how, &RankFacts::ended) > 0;
  }

  static bool all_have_ended(const std::vector<RankFacts>& ranks) {
    return std::ranges::all_of(ranks, [](const RankFacts& rank) { return rank.ended.has_value(); });
  }

  void wait_for_other_hosts() const {
    for (const double began_ms = host_ms(); host_ms() - began_ms < kOtherHostsPatienceMs;) {
      if (all_have_ended(read_rank_facts(request_.folder))) return;
      sleep_ms(kShortestPollMs);
    }
  }

  void conclude() {
    if (recorder_.was_joined() && outcome_.exit.code == 0) wait_for_other_hosts();
    if (any_has_ended(read_rank_facts(request_.folder), "stop")) outcome_.exit = {};
    Result result = first_result_;
    result.watched = std::make_shared<WatchedJob>(
        WatchedJob{.command = request_.command, .exit_code = outcome_.exit.code});
    std::optional<std::string> unwritten;
    summarise_watched(result, request_.folder, choice_, [&](std::span<const StepRow> rows) {
      try {
        if (!unwritten) writer_->append(rows);
      } catch (const std::runtime_error& error) {
        unwritten = error.what();
      }
    });
    if (unwritten) result.warnings.push_back(*unwritten);
    if (request_.profile && result.summary) add_watched_profile(result, request_.folder);
    set_status(result);
    result.findings = find_causes(result);
    outcome_.result = std::move(result);
    const bool all_here = std::ranges::all_of(
        outcome_.result->ranks, [](const RankResult& rank) { return rank.host == host_name(); });
    // Ranks on other hosts may still be looking for the request to stop.
    if (!recorder_.was_joined() && (all_here || !killed_)) recorder_.remove();
    writer_->write(*outcome_.result);
  }

  void set_status(Result& result) const {
    const JobExit& exit = outcome_.exit;
    result.status = Status::complete;
    if (exit.code != 0) {
      result.status = outcome_.interrupted_by != 0 ? Status::interrupted : Status::failed;
      result.error = exit.signal != 0
                         ? fmt::format("The job was ended by a signal: {}.", strsignal(exit.signal))
                         : fmt::format("The job exited with code {}.", exit.code);
    }
    if (result.summary) {
      if (result.status == Status::interrupted) add_caveat(result, "stopped_early");
      return;
    }
    const bool job_failed = result.status == Status::failed;
    if (result.status == Status::complete) result.status = Status::failed;
    std::string why = result.ranks.empty() ? recorder_.why_no_steps(job_failed)
                                           : "The job did not get beyond its first steps.";
    if (outcome_.about_to_save) why = "The job was about to save, so it had to be ended.";
    if (out_of_time_) why = "The time ran out first: give a larger --budget.";
    result.error =
        fmt::format("{}No step was measured. {}", result.error ? *result.error + " " : "", why);
  }

  const WatchRequest& request_;
  const RecorderFolder recorder_;
  const Result first_result_{
      .producer = "watch",
      .label = request_.label.value_or(""),
      .started_at = utc_now(),
      .software = {{"ddpbench", ddpbench_version()}},
      .watched = std::make_shared<WatchedJob>(WatchedJob{.command = request_.command})};
  std::optional<ResultWriter> writer_;  ///< Empty where another host's `watch` owns the folder.
  std::optional<JobProcess> job_;
  MeasuredSteps choice_;
  Figure first_stop_ms_;
  bool killed_ = false;
  bool out_of_time_ = false;
  WatchOutcome outcome_;
};

}  // namespace

WatchOutcome watch_job(const WatchRequest& request) { return Watch(request).run(); }

}  // namespace ddpbench
