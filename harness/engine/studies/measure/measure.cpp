#include "engine/studies/measure/measure.hpp"

#include <ATen/Parallel.h>
#include <fmt/format.h>

#include "engine/stock/trainer.hpp"
#include "engine/studies/measure/case_feed.hpp"
#include "engine/studies/measure/dataloader_rate.hpp"
#include "engine/studies/measure/description.hpp"
#include "engine/studies/measure/engines.hpp"
#include "engine/studies/measure/epoch_run.hpp"
#include "engine/studies/measure/extra_steps.hpp"
#include "engine/studies/measure/pace.hpp"
#include "engine/studies/measure/pause_meter.hpp"
#include "engine/studies/measure/preflight.hpp"
#include "engine/studies/measure/rank_report.hpp"
#include "engine/studies/measure/recorder.hpp"
#include "engine/studies/measure/step_loop.hpp"
#include "engine/timing/ranges.hpp"
#include "ledger/statistics.hpp"
#include "machine/telemetry.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace {

/// What `rank` gets of a planted delay, for an engine that has no group to tell it its rank.
Injection own_injection(Injection injection, int rank) {
  if (!injection.reaches(rank)) return {};
  injection.rank.reset();
  return injection;
}

/// One case on one rank. Its parts are members, so an exception does not destroy what another rank
/// is waiting on.
class CaseRun {
 public:
  CaseRun(Session& session, const CaseRequest& request)
      : session_(session),
        job_(session.job()),
        device_(session.device()),
        request_(request),
        config_(request.config),
        rendezvous_(job_.everyone().store(), request.key, session.rank(), config_.world_size) {}
  ~CaseRun() { job_.on_stop({}); }
  CaseRun(const CaseRun&) = delete;
  CaseRun& operator=(const CaseRun&) = delete;

  Status run() {
    std::optional<Stop> stop;
    try {
      stop = execute();
    } catch (const std::exception& error) {
      if (!is_out_of_memory(error)) throw;
      const std::string message = out_of_memory_message(config_, device_);
      if (config_.world_size > 1) throw OutOfMemoryError(message);
      recorder_.reset();
      stop = {.status = Status::out_of_memory, .message = message};
    }
    if (stop && record_) log::error(stop->message);
    job_.on_stop({});
    conclude(stop);
    return stop ? stop->status : Status::complete;
  }

 private:
  std::optional<Stop> execute() {
    survey();
    device_.limit_memory(config_.memory_limit_mib);
    if (config_.distributed() && request_.collectives) {
      job_.progress("connecting the ranks for their first collective");
      group_ = &session_.group(config_.world_size);
      stopwatch_.lap("connect");
    }
    if (auto refusal = preflight(session_, rendezvous_, config_, request_.survive_out_of_memory)) {
      return refusal;
    }
    if (request_.survive_out_of_memory || !request_.config.batch_size)
      stopwatch_.lap("trial_steps");
    build();
    if (config_.epochs && config_.epochs->count == 0) return validate_only();
    warm_up();
    RankReport own = measure();
    const std::int64_t steps = own.steps;
    const RankResult measured = own.own;
    if (epochs_) epochs_->finish();
    if (auto stop = collect_reports(std::move(own))) return stop;
    if (epochs_) epochs_->save_predictions();
    take_extra_steps(training(), *feed_, steps);
    if (config_.uses_loader()) add_dataloader_rate(measured);
    return std::nullopt;
  }

  void add_dataloader_rate(const RankResult& measured) {
    LoaderInUse own{session_.inputs().images(config_), measured.loader, usable_cores_,
                    1000.0 * config_.batch_size.value() * config_.accumulate /
                        measured.host_clock_step_ms.value()};
    if (request_.limits) own.spare_s = (request_.limits->deadline_ms - host_ms()) / 1000;
    const auto rate = find_dataloader_rate(session_, rendezvous_, config_, own);
    edit([&](Result& result) { result.loader.value().dataloader = rate; });
  }

  Training training() {
    return {session_,
            rendezvous_,
            config_,
            *engine_,
            *timeline_,
            group_,
            record_ ? &*record_ : nullptr,
            request_.folder,
            workers_};
  }

  std::optional<Stop> validate_only() {
    add_startup();
    epochs_->finish();
    epochs_->save_predictions();
    edit([](Result& result) { result.loader.reset(); });
    return std::nullopt;
  }

  void add_startup() {
    edit([&](Result& result) {
      for (const auto& phase : stopwatch_.phases().seconds)
        result.startup_s.seconds.push_back(phase);
    });
  }

  void edit(const std::function<void(Result&)>& change) {
    if (record_) record_->edit(change);
  }

  void conclude(const std::optional<Stop>& stop) {
    if (!record_) return;
    record_->finish(stop ? stop->status : Status::complete,
                    stop ? std::optional(stop->message) : std::nullopt);
    log::clear_progress();
    // Save before printing, as stdout may block. Print the result even if saving failed.
    std::exception_ptr unsaved;
    try {
      record_->save();
    } catch (const std::exception&) {
      unsaved = std::current_exception();
    }
    request_.show(record_->result());
    if (unsaved) std::rethrow_exception(unsaved);
  }

  void survey() {
    job_.progress("taking the machine's inventory");
    const auto images = session_.inputs().images(config_);
    const Survey survey = survey_machine(rendezvous_, session_.binder(),
                                         images ? std::optional(images->info().root) : std::nullopt,
                                         session_.placements());
    usable_cores_ = survey.cpus_of(rendezvous_.rank()).usable_cores;
    if (!environment("OMP_NUM_THREADS")) {
      // OpenMP's threads spin for each other, so one that shares a worker's core stalls them all.
      const int workers = images ? loader_workers(config_, usable_cores_, false) : 0;
      const int spare = static_cast<int>(usable_cores_) - workers;
      at::set_num_threads(request_.threads.value_or(device_.gpu() ? 1 : std::max(1, spare)));
    }
    if (const auto gpu = device_.gpu()) {
      telemetry_.emplace(gpu->pci_bus_id);
    } else {
      telemetry_.emplace(std::nullopt);
    }
    stopwatch_.lap("inventory");
    if (rendezvous_.rank() != 0) return;
    Result result = describe_case(session_, config_, survey);
    result.case_name = request_.name;
    result.repeat = request_.repeat;
    result.rates = request_.rates;
    for (const std::string& warning : result.warnings) session_.warn_once(warning);
    if (!request_.collectives && config_.distributed()) add_caveat(result, "no_collectives");
    record_.emplace(request_.folder, std::move(result));
    job_.on_stop([this](const Stop& stop) {
      // Wait for the steps that are still on their way, unless mpirun has sent its SIGTERM: Open
      // MPI 5 sends SIGKILL a quarter of a second later.
      if (stop.status != Status::interrupted || job_.launch().launcher != "mpirun") {
        sleep_ms(2 * Recorder::kPeriod.count());
      }
      conclude(stop);
    });
  }

  void start_recorder() {
    recorder_.emplace(job_, rendezvous_, device_, *timeline_, record_ ? &*record_ : nullptr,
                      config_.steps, config_.measure_s);
  }

  void plan_epochs() {
    double seconds = 0;
    for (const Phases* phases : {&session_.startup(), &stopwatch_.phases()}) {
      for (const auto& phase : phases->seconds) seconds += phase.second;
    }
    epochs_.emplace(training(), *feed_, seconds);
    config_.warmup = epochs_->set_up_steps();
    config_.steps = epochs_->measured_steps();
    if (config_.epochs->count == 0) return;
    start_recorder();
    epochs_->take_steps_from(*recorder_);
  }

  void build() {
    job_.progress("building the model");
    const std::int64_t classes = session_.inputs().classes(config_);
    timeline_.emplace(make_engine_clock(config_, device_));
    if (group_ == nullptr) config_.inject = own_injection(config_.inject, rendezvous_.rank());
    engine_ = make_engine(config_, classes, device_, group_, *timeline_);
    device_.synchronize();
    stopwatch_.lap("model");

    job_.progress("starting the loader");
    if (config_.uses_loader()) {
      workers_ = loader_workers(config_, usable_cores_, device_.gpu().has_value());
    }
    feed_ = make_case_feed(training());
    edit([&](Result& result) {
      const std::int64_t batch = config_.batch_size.value();
      result.summary = {.world_size = config_.world_size,
                        .batch_size = batch,
                        .global_batch = batch * config_.world_size * config_.accumulate,
                        .unit = config_.spec().unit,
                        .gflop_per_image = engine_->model().gflop_per_image(),
                        .parameters = count_parameters(engine_->model())};
      result.workload = record_of(config_, &engine_->model());
      if (group_ == nullptr) return;
      result.allreduce = {.transport = group_->transport()};
      if (group_->transport() == "store" && group_->size() > 1)
        add_caveat(result, "test_transport");
    });
    if (record_) record_->save();
    if (!config_.epochs) start_recorder();
    rendezvous_.barrier();
    stopwatch_.lap("loader");
    if (config_.epochs) plan_epochs();
  }

  void step(const char* stage, std::int64_t number) {
    if (epochs_) epochs_->before_step();
    job_.progress(fmt::format("in {} step {}", stage, number));
    const NamedRange range(TraceEvent::Kind::step, stage);
    engine_->step(*feed_);
    timeline_->end_step();
    if (epochs_) epochs_->after_step();
  }

  void warm_up() {
    double seconds = 0;
    bool settled = false;
    timeline_->start();
    const std::int64_t steps = take_steps(
        rendezvous_, config_.warmup,
        [&](std::int64_t number) {
          step("warm-up", number);
          if (number > 0) return;
          device_.synchronize();
          seconds = stopwatch_.lap("first_step");
        },
        [&](std::int64_t /*planned*/) {
          const std::vector<double> step_ms = recorder_->warmup_ms();
          const int least = least_warmup_steps(config_);
          settled = steps_have_settled(step_ms);
          return request_.limits ? more_warmup_steps(step_ms, least, *request_.limits, host_ms())
                                 : more_warmup_steps(step_ms, least);
        });
    device_.synchronize();
    recorder_->measure_after(steps);
    seconds += stopwatch_.lap("warmup");
    edit([&](Result& result) {
      result.warmup = {steps, seconds, config_.warmup ? std::nullopt : std::optional(settled)};
      if (!config_.warmup && !settled) add_caveat(result, "warmup_unsettled");
    });
    add_startup();
  }

  RankReport measure() {
    const at::Tensor skipped_before = engine_->optimizer().skipped_updates();
    at::Tensor first_loss;
    device_.reset_peak_memory();
    telemetry_->start();
    device_.synchronize();
    // Start together, or the first step would hold the others' wait for the last rank. Ranks
    // without collectives do not wait for each other: they may be seconds apart, and the early
    // ones' loaders would refill their queues meanwhile.
    if (group_ != nullptr) rendezvous_.barrier();
    const PauseMeter pauses;
    const LoaderTimes loaded_before = feed_->loader_times();
    const double began_ms = host_ms();
    timeline_->start();
    const std::int64_t steps = take_steps(
        rendezvous_, config_.steps,
        [&](std::int64_t number) {
          step("measured", number);
          if (number == 0) first_loss = engine_->loss();
        },
        [&](std::int64_t planned) {
          const double now_ms = host_ms();
          if (config_.measure_s) {
            return more_measured_steps(planned, now_ms - began_ms, {1000 * *config_.measure_s},
                                       now_ms);
          }
          return request_.limits
                     ? more_measured_steps(planned, now_ms - began_ms, *request_.limits, now_ms)
                     : more_measured_steps(planned, now_ms - began_ms);
        });
    device_.synchronize();
    const double elapsed_ms = host_ms() - began_ms - (epochs_ ? epochs_->between_ms() : 0);

    MemoryPeak memory = device_.peak_memory();
    if (memory.allocated_mib) *memory.allocated_mib += engine_->replayed_mib();
    RankReport report{
        .own = {.host_clock_step_ms = elapsed_ms / static_cast<double>(steps),
                .peak_allocated_mib = memory.allocated_mib,
                .peak_reserved_mib = memory.reserved_mib,
                .peak_host_mib = peak_host_mib(),
                .telemetry = telemetry_->stop(),
                .loader = describe_loader(workers_, feed_->loader_times() - loaded_before),
                .paused_ms = pauses.paused_ms() / static_cast<double>(steps)},
        .steps = steps,
        .first_loss = first_loss.item<double>(),
        .last_loss = engine_->loss().item<double>(),
        .fingerprint = parameter_fingerprint(engine_->model()),
        .corrupt = feed_->corrupt()};
    // The energy includes validation, so the images per joule would be wrong.
    if (epochs_ && report.own.telemetry) report.own.telemetry->energy_j.reset();
    if (skipped_before.defined()) {
      report.skipped_updates =
          (engine_->optimizer().skipped_updates() - skipped_before).item<long>();
    }
    return report;
  }

  std::optional<Stop> collect_reports(RankReport own) {
    job_.progress("collecting the ranks' steps");
    recorder_->finish(own.steps);
    own.own.step_ms_by_fifth = medians_by_fifth(recorder_->measured_ms());
    if (!request_.collectives) own.fingerprint.clear();
    const std::vector<RankReport> reports = gather_reports(rendezvous_, own);
    edit([&](Result& result) {
      add_reports(result, reports);
      if (!request_.collectives) result.summary->replicas_agree.reset();
    });
    if (const auto rank = first_diverged_replica(reports)) {
      return Stop{.message =
                      fmt::format("rank {}'s parameters differ from rank 0's after training: "
                                  "the all-reduce or a device computes wrongly",
                                  *rank)};
    }
    return std::nullopt;
  }

  Session& session_;
  Job& job_;
  const Device& device_;
  const CaseRequest& request_;
  Config config_;
  Rendezvous rendezvous_;
  Stopwatch stopwatch_;
  double usable_cores_ = 1;
  int workers_ = 0;
  Group* group_ = nullptr;
  std::optional<RunRecord> record_;
  std::optional<TelemetrySampler> telemetry_;
  std::optional<Timeline> timeline_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Feed> feed_;
  std::optional<EpochRun> epochs_;
  std::optional<Recorder> recorder_;
};

}  // namespace

Status measure_case(Session& session, const CaseRequest& request) {
  Status status = Status::failed;
  {
    CaseRun run(session, request);
    status = session.job().guarded([&] { return run.run(); });
  }
  session.job().guarded([&] { session.device().release_memory(); });
  return status;
}

}  // namespace ddpbench
