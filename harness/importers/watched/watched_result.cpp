#include "importers/watched/watched_result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "importers/watched/host_files.hpp"
#include "importers/watched/steady_steps.hpp"
#include "importers/watched/watch_folder.hpp"
#include "importers/watched/watched_hosts.hpp"
#include "importers/watched/watched_warnings.hpp"
#include "ledger/statistics.hpp"
#include "ledger/tally.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// Energy is set against the training rate, so the GPU must have done little else meanwhile.
constexpr double kLeastTrainingShare = 0.98;

class WatchedSummary {
 public:
  WatchedSummary(Result& result, const fs::path& folder, std::vector<RankFacts> ranks)
      : result_(result),
        folder_(folder),
        ranks_(std::move(ranks)),
        first_(ranks_.front()),
        job_(*result.watched) {}

  void fill(const MeasuredSteps& choice, const TakeRows& take_rows) && {
    describe_job();
    choose_steps(choice);
    add_outside_time();
    if (!measured_.empty()) add_steps(take_rows);
    add_watched_warnings(result_, job_, ranks_, measured_);
    result_.watched = std::make_shared<WatchedJob>(std::move(job_));
  }

 private:
  void describe_job() {
    describe_watched_hosts(result_, folder_, ranks_);
    result_.config = first_.settings;
    result_.config["world_size"] = std::int64_t{first_.world_size};
    result_.precision_effective = first_.precision_effective;
    job_.loader = first_.loader;
    if (const auto& loader = first_.loader) {
      result_.config["workers"] = std::int64_t{loader->workers};
      result_.config["pin_memory"] = loader->pin_memory;
      result_.config["persistent_workers"] = loader->persistent_workers;
    }
    for (int rank = 0; rank < first_.world_size; ++rank) {
      if (!std::ranges::binary_search(ranks_, rank, {}, &RankFacts::rank)) {
        job_.missing_ranks.push_back(rank);
      }
    }
  }

  void choose_steps(const MeasuredSteps& choice) {
    all_ = outline_steps(folder_, ranks_);
    job_.total_steps = 1 + std::max(first_.steps, all_.empty() ? 0 : all_.back().number);
    routine_ = routine_interruptions(all_);
    if (choice.with_epoch_starts) routine_.insert(kEpochStarts);
    measured_ = ordinary_steps(all_, routine_);
    if (measured_.empty()) return;
    const int queued = first_.loader ? first_.loader->queued_batches : 0;
    const StepWindow window = choice.window.value_or(StepWindow{
        measured_[count_warmup_steps(measured_, queued)].number, measured_.back().number});
    std::erase_if(measured_, [&](const StepOutline& step) { return step.number > window.last; });
    const auto first = std::ranges::lower_bound(measured_, window.first, {}, &StepOutline::number);
    warn_of_slow_warmup(result_, {measured_.begin(), first}, {first, measured_.end()});
    measured_.erase(measured_.begin(), first);
    Warmup& warmup = result_.warmup.emplace(Warmup{.steps = window.first - 1});
    for (const StepOutline& step : all_) {
      if (step.number < window.first) warmup.seconds += step.step_ms / 1000;
      if (step.number < window.last && std::ranges::count(step.interruptions, kProfiler) > 0) {
        add_caveat(result_, "after_profiler");
      }
    }
  }

  /// The job waits for whichever rank takes longest.
  void add_outside_time() {
    std::map<std::string, OutsideTime> longest;
    double start_up_s = 0;
    for (const RankFacts& rank : ranks_) {
      start_up_s = std::max(start_up_s, rank.start_up_s);
      for (const auto& [kind, time] : rank.outside) {
        if (time.seconds >= longest[kind].seconds) longest[kind] = time;
      }
    }
    Phases& outside = result_.outside_steps_s.emplace(Phases{{{"start_up", start_up_s}}});
    for (const auto& [kind, time] : longest) {
      if (!routine_.contains(kind)) outside.seconds.emplace_back(kind, time.seconds);
      job_.outside_counts[kind] = time.count;
    }
  }

  /// A loader that fetches ahead moves a batch from each epoch's last step into its first. So the
  /// mean includes interrupted steps, and ends before the last step that loaded anything. A job may
  /// go on from there with batches that it has kept, as itertools.cycle does.
  Figure per_step(Figure StepOutline::*count) const {
    std::int64_t last_load = 0;
    for (const StepOutline& step : all_) {
      if (step.*count > 0) last_load = step.number;
    }
    std::vector<double> counts;
    for (const StepOutline& step : all_) {
      const bool among_measured =
          step.number >= measured_.front().number && step.number <= measured_.back().number;
      if (step.number >= last_load && !counts.empty()) break;
      if (among_measured && step.*count) counts.push_back(*(step.*count));
    }
    if (counts.empty() || mean(counts) <= 0) return std::nullopt;
    // Ranks that wrote nothing are taken to have had the same.
    return mean(counts) * first_.world_size / static_cast<double>(ranks_.size());
  }

  void describe_batch(Summary& summary) {
    std::vector<double> counts;
    for (const StepOutline& step : measured_) {
      if (step.samples > 0) counts.push_back(*step.samples / static_cast<double>(ranks_.size()));
    }
    if (counts.empty()) return;
    std::ranges::sort(counts);
    const double per_rank = counts[counts.size() / 2];
    summary.global_batch = std::llround(per_rank * first_.world_size);
    const auto* stated = std::get_if<std::int64_t>(&result_.config["batch_size"]);
    const std::int64_t batch = stated != nullptr && *stated > 0 ? *stated : std::llround(per_rank);
    if (batch < 1) return;
    result_.config["batch_size"] = *(summary.batch_size = batch);
    result_.config["accumulate"] =
        std::max<std::int64_t>(1, std::llround(per_rank / static_cast<double>(batch)));
  }

  void add_steps(const TakeRows& take_rows) {
    Tally tally;
    std::vector<std::vector<double>> step_ms(ranks_.size());
    for_each_joined_step(folder_, ranks_, [&](const StepOutline& step, const StepLedger& ledger) {
      if (!std::ranges::binary_search(measured_, step.number, {}, &StepOutline::number)) return;
      std::vector<StepRow> rows = tally.add(ledger);
      for (StepRow& row : rows) {
        step_ms[row.rank].push_back(row.step_ms);
        row.rank = ranks_[row.rank].rank;
      }
      if (ledger.sync_bn_collectives > 0) job_.sync_bn_collectives = ledger.sync_bn_collectives;
      if (take_rows) take_rows(rows);
    });
    if (tally.steps() == 0) return;  // The job has restarted since the first reading.
    Summary& summary = result_.summary.emplace(Summary{.world_size = first_.world_size});
    summary.unit = first_.unit;
    summary.parameters = first_.parameters;
    describe_batch(summary);
    tally.fill(result_, per_step(&StepOutline::samples), steps_per_round(first_));
    if (const Figure tokens = per_step(&StepOutline::tokens); tokens && summary.step_ms.mean > 0) {
      summary.tokens_per_s = 1000 * *tokens / *summary.step_ms.mean;
    }
    for (std::size_t place = 0; place < ranks_.size(); ++place) {
      result_.ranks[place].step_ms_by_fifth = medians_by_fifth(step_ms[place]);
      result_.ranks[place].telemetry = telemetry_of(ranks_[place], summary);
    }
  }

  std::optional<Telemetry> telemetry_of(const RankFacts& rank, const Summary& summary) const {
    if (!rank.pci_bus_id) return std::nullopt;
    const double from_s = measured_.front().ended_at_s - measured_.front().step_ms / 1000;
    const double to_s = measured_.back().ended_at_s;
    auto telemetry =
        read_telemetry(gpu_samples_file(folder_, rank.host), *rank.pci_bus_id, from_s, to_s);
    const auto steps = static_cast<double>(measured_.back().number - measured_.front().number + 1);
    const double training_s = steps * summary.step_ms.mean.value_or(0) / 1000;
    if (telemetry && training_s < kLeastTrainingShare * (to_s - from_s))
      telemetry->energy_j.reset();
    return telemetry;
  }

  Result& result_;
  const fs::path& folder_;
  const std::vector<RankFacts> ranks_;
  const RankFacts& first_;
  WatchedJob job_;
  std::vector<StepOutline> all_;
  std::vector<StepOutline> measured_;
  std::set<std::string> routine_;
};

}  // namespace

void summarise_watched(Result& result, const fs::path& folder, const MeasuredSteps& choice,
                       const TakeRows& take_rows) {
  std::vector<RankFacts> ranks = read_rank_facts(folder);
  if (!ranks.empty()) WatchedSummary(result, folder, std::move(ranks)).fill(choice, take_rows);
}

}  // namespace ddpbench
