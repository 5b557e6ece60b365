#include "analysis/predict/predict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/cases.hpp"
#include "analysis/predict/traffic.hpp"
#include "results/io/workload_migration.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

constexpr double kLoaderBoundShare = 0.05;

/// What the model cannot know, set three ways. docs/method.md explains them to users.
struct Scenario {
  double own_work = 1;
  double link_time = 1;
  bool ring_only = false;
  bool independent_ranks = true;  ///< Otherwise a slow step is slow on all ranks at once.
  double overlap_cost = 0;        ///< The share of hidden transfer time that backward loses.
  double guessed_ready = 1;       ///< A factor on ready times that were not measured.
};

constexpr Scenario kExpected;
constexpr Scenario kFavourable{0.97, 0.9, false, false, 0, 0.75};
constexpr Scenario kAdverse{1.03, 1.2, true, true, 0.25, 1.25};

double own_work_ms(double step_ms, const Ledger& ledger) {
  for (const Part part :
       {Part::allreduce_exposed, Part::sync_bn, Part::broadcast, Part::peer_wait}) {
    step_ms -= ledger[part].value_or(0);
  }
  return step_ms;
}

/// A collective of the last backward pass, at its time on a rank that is never blocked.
struct Send {
  double at_ms = 0;
  std::int64_t bytes = 0;
  bool blocks = false;  ///< SyncBatchNorm's do; gradient buckets do not.
};

class Replay {
 public:
  Replay(const Result& run, const std::vector<StepRow>& steps)
      : ledger_(mean_ledger(run)),
        ranks_(static_cast<int>(run.ranks.size())),
        step_ms_(run.summary.value().step_ms.mean.value()),
        images_(static_cast<double>(run.summary->global_batch.value()) / ranks_),
        passes_(images_ / static_cast<double>(run.summary->batch_size.value())),
        buckets_(run.allreduce ? run.allreduce->buckets : std::vector<Bucket>{}),
        sync_bn_(run.allreduce && run.allreduce->sync_bn_collectives),
        traffic_(ddp_traffic(shape_of(run), run.config)),
        work_known_(shape_of(run).work_known) {
    for (const RankResult& rank : run.ranks) {
      own_ms_ += own_work_ms(rank.step_ms.mean.value_or(step_ms_), rank.ledger_ms) / ranks_;
    }
    std::map<long, double> slowest;
    for (const StepRow& row : steps) {
      slowest[row.step] = std::max(slowest[row.step], own_work_ms(row.step_ms, row.ledger));
    }
    for (const auto& [step, ms] : slowest) slowest_ms_.push_back(ms);
    std::sort(slowest_ms_.begin(), slowest_ms_.end());
  }

  double own_ms() const { return own_ms_; }
  double images_per_rank() const { return images_; }
  bool has_buckets() const { return !buckets_.empty(); }
  bool work_known() const { return work_known_; }
  bool has_norms() const { return !traffic_.norms.empty(); }
  bool has_sync_bn() const { return sync_bn_; }
  std::size_t steps() const { return slowest_ms_.size(); }
  /// A lone rank would wait for the loader as long as the measured ones waited for anything.
  double lone_step_ms() const { return loader_bound() ? step_ms_ : own_ms_; }
  Figure data_wait_ms() const { return ledger_[Part::data_wait]; }
  bool loader_bound() const { return ledger_[Part::data_wait] > kLoaderBoundShare * step_ms_; }

  PredictedStep at(int ranks, const LinkModel& given, const Scenario& scenario) const {
    const LinkModel link = given.varied(scenario.link_time, scenario.ring_only);
    PredictedStep step{.ranks = ranks};
    replay_backward(step, link, scenario);
    step.broadcast_ms = link.broadcast_ms(traffic_.buffer_bytes, ranks);
    step.peer_wait_ms = peer_wait_ms(scenario.independent_ranks ? ranks : std::min(ranks, ranks_));
    const double hidden_ms = std::max(0.0, step.allreduce_total_ms - step.allreduce_exposed_ms);
    step.step_ms = scenario.own_work * own_ms_ + scenario.overlap_cost * hidden_ms +
                   step.allreduce_exposed_ms + step.sync_bn_ms.value_or(0) + step.broadcast_ms +
                   step.peer_wait_ms.value_or(0);
    if (loader_bound()) {
      // The loader works on while the ranks communicate, and no link makes it faster.
      step.step_ms = std::max(scenario.own_work * step_ms_,
                              step.step_ms - ledger_[Part::data_wait].value_or(0));
    }
    return step;
  }

 private:
  std::vector<Send> sends(const Scenario& scenario) const {
    const double backward_ms = ledger_[Part::backward].value_or(0) / passes_;
    // Measured ready times include the waits for SyncBatchNorm, which the replay adds anew.
    const double last_ms = has_buckets() ? buckets_.back().ready_ms : backward_ms;
    const double end_ms = std::min(last_ms, backward_ms);
    std::vector<Send> all;
    if (sync_bn_) {
      for (const auto& norm : traffic_.norms)
        all.push_back({norm.share * end_ms, norm.bytes, true});
    }
    for (std::size_t i = 0; i < buckets_.size(); ++i) {
      const bool by_shape = sync_bn_ && buckets_.size() == traffic_.buckets.size();
      const double share = by_shape ? traffic_.buckets[i].share : buckets_[i].ready_ms / last_ms;
      all.push_back({last_ms > 0 ? share * end_ms : 0, buckets_[i].bytes});
    }
    if (!has_buckets()) {
      for (const auto& bucket : traffic_.buckets) {
        const double share = std::min(1.0, bucket.share * scenario.guessed_ready);
        all.push_back({share * end_ms, bucket.bytes});
      }
      all.back().at_ms = end_ms;
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const Send& a, const Send& b) { return a.at_ms < b.at_ms; });
    return all;
  }

  /// The collectives share one lane, so SyncBatchNorm's queue behind the buckets before them.
  void replay_backward(PredictedStep& step, const LinkModel& link, const Scenario& scenario) const {
    double blocked_ms = 0;
    double now_ms = 0;
    double free_ms = 0;
    double norms_ms = 0;
    for (const Send& send : sends(scenario)) {
      const double ms = link.all_reduce_ms(send.bytes, step.ranks);
      now_ms = send.at_ms + blocked_ms;
      free_ms = std::max(free_ms, now_ms) + ms;
      if (!send.blocks) {
        step.allreduce_total_ms += ms;
        continue;
      }
      blocked_ms += free_ms - now_ms;
      now_ms = free_ms;
      norms_ms += ms;
      step.sync_bn_ms =
          step.sync_bn_ms.value_or(0) + passes_ * (ms + link.all_gather_ms(send.bytes, step.ranks));
    }
    step.allreduce_exposed_ms = blocked_ms - norms_ms + free_ms - now_ms;
  }

  /// The expected slowest of `ranks` ranks' own work, beyond the mean. If a step of the measured
  /// ranks takes at most t with probability p, one of k times as many does so with p to the k.
  Figure peer_wait_ms(int ranks) const {
    if (slowest_ms_.empty()) return std::nullopt;
    const auto within = [&](std::size_t count) {
      return std::pow(static_cast<double>(count) / static_cast<double>(slowest_ms_.size()),
                      static_cast<double>(ranks) / ranks_);
    };
    double expected = 0;
    for (std::size_t i = 0; i < slowest_ms_.size(); ++i) {
      expected += slowest_ms_[i] * (within(i + 1) - within(i));
    }
    return std::max(0.0, expected - own_ms_);
  }

  Ledger ledger_;
  int ranks_;
  double step_ms_;
  double images_;
  double passes_;
  std::vector<Bucket> buckets_;
  bool sync_bn_;
  Traffic traffic_;
  bool work_known_;
  double own_ms_ = 0;
  std::vector<double> slowest_ms_;  // each step's longest own work, sorted
};

void check_replayable(const Result& run) {
  const auto& summary = run.summary;
  if (run.source != Source::measured || !summary || !(summary->step_ms.mean > 0) ||
      !(summary->batch_size > 0) || !(summary->global_batch > 0) || run.ranks.empty() ||
      !mean_ledger(run)[Part::backward]) {
    throw InputError("predict needs the ledger of a `ddpbench run`, and this has none");
  }
  if (run.status != Status::complete) {
    throw InputError(fmt::format("the run is {}, not complete", name_of(run.status)));
  }
}

PredictedStep predict_step(const Replay& replay, const LinkModel& link, int ranks) {
  PredictedStep step = replay.at(ranks, link, kExpected);
  step.step_ms_range = {replay.at(ranks, link, kFavourable).step_ms,
                        replay.at(ranks, link, kAdverse).step_ms};
  const auto rate = [&](double ms) { return 1000 * replay.images_per_rank() * ranks / ms; };
  step.samples_per_s = rate(step.step_ms);
  step.samples_per_s_range = {rate(step.step_ms_range[1]), rate(step.step_ms_range[0])};
  step.efficiency = replay.lone_step_ms() / step.step_ms;
  return step;
}

std::vector<std::string> assumptions(const Replay& replay, const PredictedLink& link, int most) {
  std::vector<std::string> all = {
      "Each rank keeps its batch, and its share of the cores and the disk."};
  const CollectiveSweep sweep =
      link.measured != nullptr ? link.measured->collectives.value() : CollectiveSweep{};
  if (sweep.ranks && most > *sweep.ranks) {
    all.push_back(fmt::format(
        "Beyond {} ranks every link is taken to be as fast as those measured. {}", *sweep.ranks,
        sweep.hosts == 1 ? "Those lie within one host, and a network between hosts is usually far "
                           "slower: measure it, or give its figures."
                         : "A larger network may be congested."));
  }
  if (sweep.ranks && !sweep.operation) {
    all.emplace_back(
        "The link's log does not name its operation, which is taken for an all-reduce.");
  }
  if (!replay.has_buckets()) {
    all.emplace_back(
        "The run had no all-reduce, so the buckets' ready times are estimated from the model's "
        "arithmetic, and DDP's own copying is left out. A run with --force-collectives measures "
        "both.");
  }
  if (!replay.has_buckets() && !replay.work_known()) {
    all.emplace_back("The model does not state its arithmetic, so every layer counts the same.");
  }
  if (replay.has_norms() && !replay.has_sync_bn()) {
    all.emplace_back(
        "BatchNorm stays local. For SyncBatchNorm, start from a run with --sync-bn, on one rank "
        "with --force-collectives too.");
  }
  all.push_back(
      replay.steps() == 0
          ? "The run's steps.csv is missing or damaged, so waiting for slower ranks is left out."
          : fmt::format("No rank has a slower step than the slowest of the {} measured.",
                        replay.steps()));
  if (replay.loader_bound()) {
    all.emplace_back(
        "The run waited for data, so its step is taken for the loader's pace: no link shortens it, "
        "and communication first takes up the waiting time.");
  }
  return all;
}

std::string describe_link(const PredictedLink& link) {
  if (link.measured == nullptr) return "given";
  return fmt::format("{} on {} ranks: {}", name_of(link.measured->source),
                     link.measured->collectives.value().ranks.value(), link.measured->label);
}

}  // namespace

Result predict(const Result& run, const std::vector<StepRow>& steps, const PredictedLink& link,
               const std::vector<int>& rank_counts) {
  check_replayable(run);
  const Replay replay(run, steps);
  if (!(replay.own_ms() > 0)) throw InputError("the run's ledger does not add up to its step");
  Result result{.status = Status::complete,
                .source = Source::predicted,
                .label = run.label,
                .config = run.config,
                .precision_effective = run.precision_effective,
                .tuned_parts = run.tuned_parts,
                .machine = run.machine,
                .software = run.software,
                .workload = run.workload};
  add_caveat(result, "predicted");
  for (const Result* input : {&run, link.measured}) {
    if (input == nullptr) continue;
    for (const std::string& caveat : input->caveats) {
      const bool replaced = caveat == "forced_collectives";
      if (!replaced && !has_caveat(result, caveat)) result.caveats.push_back(caveat);
    }
  }
  Prediction& prediction = result.prediction.emplace(Prediction{
      .measured_ranks = static_cast<int>(run.ranks.size()),
      .measured_step_ms = run.summary.value().step_ms.mean.value(),
      .own_work_ms = replay.own_ms(),
      .data_wait_ms = replay.loader_bound() ? replay.data_wait_ms() : std::nullopt,
      .link = describe_link(link),
      .latency_us = link.model.latency_us(),
      .bandwidth_gb_per_s = link.model.gb_per_s(),
      .assumptions =
          assumptions(replay, link, *std::max_element(rank_counts.begin(), rank_counts.end())),
      .unit = run.summary.value().unit_name()});
  for (const int ranks : rank_counts) {
    prediction.rows.push_back(predict_step(replay, link.model, ranks));
  }
  return result;
}

}  // namespace ddpbench
