#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "analysis/diagnose/diagnosis_plan.hpp"
#include "analysis/diagnose/fewest_workers.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/watched.hpp"
#include "runs.hpp"

namespace ddpbench {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

using Rig = std::function<Result(const Trial&)>;

/// Follows a plan on a fake clock. An experiment takes its window and 3 s, and 15 s more to
/// autotune.
Result diagnosed(double budget_s, const Rig& rig) {
  DiagnosisPlan plan(budget_s);
  double elapsed_s = 0;
  while (const auto trial = plan.next(elapsed_s)) {
    const bool tunes = trial->name == kBaseline || trial->changes.contains("precision") ||
                       trial->changes.contains("channels_last") ||
                       trial->changes.contains("batch_size");
    Result result = rig(*trial);
    result.startup_s.seconds = {{"first_step", tunes ? 16 : 1}};
    const double seconds = plan.window_s() + (tunes ? 18 : 3);
    elapsed_s += seconds;
    plan.record({*trial, result, seconds});
  }
  return plan.result(elapsed_s);
}

std::vector<std::string> names_of(const auto& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

Remedy remedy_of(const Result& result, const std::string& name) {
  for (const Remedy& remedy : result.diagnosis.value().remedies) {
    if (remedy.experiment == name) return remedy;
  }
  throw std::out_of_range(name);
}

/// Each thing adds its own time. The loader also slows forward, which the ledger books as work.
Result layered(const Trial& trial) {
  const bool alone = trial.changes.contains("world_size");
  Result result = healthy_run(alone ? 1 : 4);
  set_step(result, 100);
  if (!alone) delay(result, -1, Part::forward, 2);
  if (!trial.collectives) return result;
  delay(result, -1, Part::backward, 8);
  result.allreduce->exposed_ms = trial.changes.contains("grad_compression") ? 20 : 40;
  delay(result, -1, Part::allreduce_exposed, result.allreduce->exposed_ms);
  if (!trial.changes.contains("sync_bn")) {
    result.config["sync_bn"] = true;
    result.allreduce->sync_bn_collectives = 106;
    delay(result, -1, Part::sync_bn, 2);
  }
  if (trial.changes.contains("data")) return result;
  add_loaders(result, trial.changes.contains("workers") ? 4 : 2);
  delay(result, -1, Part::forward, 20);
  if (!trial.changes.contains("workers")) delay(result, -1, Part::data_wait, 60);
  if (trial.changes.contains("batch_size")) result.status = Status::out_of_memory;
  return result;
}

/// One GPU in TF32 and NCHW. Mixed precision gains a half, and channels-last as given.
Rig untuned(double layout_speedup) {
  return [=](const Trial& trial) {
    Result result = healthy_run(1);
    const bool amp = trial.changes.contains("precision");
    const bool channels_last = trial.changes.contains("channels_last");
    result.precision_effective = amp ? "fp16" : "tf32";
    result.config["channels_last"] = channels_last;
    set_step(result, 100 / (amp ? 1.5 : 1) / (channels_last ? layout_speedup : 1));
    if (trial.changes.contains("batch_size")) result.status = Status::out_of_memory;
    return result;
  };
}

/// One GPU in TF32 whose 15 workers have all of its cores. The tuned engine is twice as fast as
/// mixed precision. A decoder's loader needs `loader_ms` for a step.
Rig short_of_cores(const Settings& own, const std::map<std::string, double>& loader_ms) {
  return [=](const Trial& trial) {
    Settings settings = trial.changes;
    settings.insert(own.begin(), own.end());
    settings.insert({{"engine", "stock"s}, {"decoder", "reference"s}, {"precision", "fp32"s}});
    Result result = healthy_run(1);
    result.config["data"] = "generated"s;
    for (const auto& [key, value] : settings) result.config[key] = value;
    const bool amp = settings.at("precision") == Setting("fp16"s);
    const double work_ms = (amp ? 50.0 : 100.0) / (is_tuned(result) ? 2 : 1);
    result.precision_effective = amp ? "fp16" : "tf32";
    result.ranks[0].ledger_ms[Part::forward] = work_ms / 2;
    result.ranks[0].ledger_ms[Part::backward] = work_ms / 2;
    result.ranks[0].peak_allocated_mib = 40000;
    set_step(result, work_ms);
    if (setting_of(result, "data") == "synthetic") return result;
    const double needed_ms = loader_ms.at(setting_of(result, "decoder"));
    const double image_ms = needed_ms * 15 / 100;
    add_loaders(result, 15);
    result.ranks[0].loader = RankLoader{15, 0, image_ms, 0, image_ms, 110};
    delay(result, 0, Part::data_wait, std::max(0.0, needed_ms - work_ms));
    return result;
  };
}

std::string why_skipped(const Result& result, const std::string& name) {
  for (const SkippedExperiment& skipped : result.diagnosis.value().skipped) {
    if (skipped.name == name) return skipped.reason;
  }
  return "";
}

Experiment experiment_of(const Result& result, const std::string& name) {
  for (const Experiment& experiment : result.diagnosis.value().experiments) {
    if (experiment.name == name) return experiment;
  }
  throw std::out_of_range(name);
}

TEST(Diagnosis, TheCeilingIsMeasuredButNeverRecommended) {
  const Result result = diagnosed(600, short_of_cores({}, {{"reference", 10}}));
  EXPECT_EQ(experiment_of(result, kCeiling).changes,
            (Settings{{"data", "synthetic"s}, {"engine", "tuned"s}, {"precision", "fp16"s}}));
  EXPECT_EQ(experiment_of(result, kCeiling).samples_per_s, 4000);
  EXPECT_THROW(remedy_of(result, kCeiling), std::out_of_range);
  EXPECT_EQ(result.diagnosis.value().best, "amp");
  EXPECT_EQ(why_skipped(result, "gpu_decoder"), "the loader keeps up");
}

TEST(Diagnosis, TheCeilingIsSkippedWithItsReason) {
  const Result on_cpu = diagnosed(600, [](const Trial& trial) {
    Result run = short_of_cores({}, {{"reference", 400}, {"fast", 200}})(trial);
    run.caveats = {"cpu"};
    return run;
  });
  EXPECT_THAT(why_skipped(on_cpu, kCeiling), HasSubstr("needs a GPU"));
  EXPECT_THAT(why_skipped(on_cpu, "gpu_decoder"), HasSubstr("needs a GPU"));
  EXPECT_EQ(remedy_of(on_cpu, "fast_decoder").speedup, 2);
  const Settings tuned = {{"engine", "tuned"s}, {"precision", "fp16"s}};
  EXPECT_THAT(why_skipped(diagnosed(600, short_of_cores(tuned, {{"reference", 10}})), kCeiling),
              HasSubstr("is the ceiling"));
  EXPECT_THAT(why_skipped(diagnosed(65, short_of_cores({}, {{"reference", 10}})), kCeiling),
              HasSubstr("budget"));
}

TEST(Diagnosis, DecodersAreTriedWhereCoresAreTheLimit) {
  const Result result =
      diagnosed(600, short_of_cores({}, {{"reference", 400}, {"fast", 200}, {"gpu", 20}}));
  EXPECT_EQ(remedy_of(result, "fast_decoder").speedup, 2);
  EXPECT_EQ(remedy_of(result, "gpu_decoder").speedup, 4);
  EXPECT_EQ(result.findings.at(0).flags, "--decoder gpu");
  EXPECT_THAT(result.findings.at(0).pytorch.value(), HasSubstr("decode_jpeg"));
  EXPECT_EQ(remedy_of(result, result.diagnosis.value().best.value()).flags,
            "--decoder gpu --precision amp");
}

TEST(Diagnosis, ADecoderThatLostIsNotCombinedAndOneInUseIsNotTried) {
  const std::map<std::string, double> slow_gpu = {{"reference", 400}, {"fast", 200}, {"gpu", 800}};
  const Result result = diagnosed(600, short_of_cores({}, slow_gpu));
  for (const Remedy& remedy : result.diagnosis.value().remedies) {
    if (remedy.cause) continue;
    EXPECT_THAT(remedy.flags, testing::Not(HasSubstr("gpu")));
  }
  EXPECT_EQ(result.diagnosis.value().best, "fast_decoder");
  const Result on_gpu = diagnosed(600, short_of_cores({{"decoder", "gpu"s}}, slow_gpu));
  for (const Remedy& remedy : on_gpu.diagnosis.value().remedies) {
    EXPECT_THAT(remedy.flags, testing::Not(HasSubstr("gpu")));
  }
  EXPECT_EQ(on_gpu.findings.at(0).flags, "--decoder fast");
}

TEST(Diagnosis, MoreWorkersAreAdvisedBeforeADecoderThatGainsNoMore) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = healthy_run(1);
    run.config["decoder"] = "reference"s;
    add_loaders(run, 2);
    set_step(run, trial.changes.contains("decoder") ? 99 : 100);
    if (trial.changes.empty()) delay(run, 0, Part::data_wait, 100);
    return run;
  });
  EXPECT_EQ(result.findings.at(0).flags, "--workers 6");
}

TEST(Diagnosis, ALoaderThatSlowsTheStepWithoutAWaitGetsNoMoreWorkers) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = healthy_run(1);
    set_step(run, 100);
    if (trial.changes.contains("data")) return run;
    add_loaders(run, 8);
    delay(run, 0, Part::forward, 30);
    return run;
  });
  EXPECT_EQ(named(result.findings), (Named{{"loader", {0}}}));
  EXPECT_THAT(result.findings[0].evidence, HasSubstr("slows the step itself"));
  EXPECT_FALSE(result.findings[0].flags);
}

/// Rank 1 waits 200 ms for its batch, in the experiments for which `waits` holds.
Rig late_batch(bool (*waits)(const Trial&)) {
  return [=](const Trial& trial) {
    const bool alone = trial.changes.contains("world_size");
    Result run = healthy_run(alone ? 1 : 4);
    set_step(run, 100);
    if (trial.collectives) delay(run, -1, Part::allreduce_exposed, 0.5);
    if (!alone && waits(trial)) delay(run, 1, Part::data_wait, 200);
    return run;
  };
}

TEST(Diagnosis, AStageThatTheLedgerContradictsIsNotTheVerdict) {
  const Result allreduce =
      diagnosed(600, late_batch([](const Trial& trial) { return trial.collectives; }));
  EXPECT_EQ(allreduce.diagnosis.value().waterfall.at(2).agrees, false);
  EXPECT_EQ(named(allreduce.findings), (Named{{"loader", {1}}}));
  const Result other_ranks = diagnosed(600, late_batch([](const Trial&) { return true; }));
  EXPECT_EQ(other_ranks.diagnosis.value().waterfall.at(1).agrees, false);
  EXPECT_EQ(named(other_ranks.findings), (Named{{"loader", {1}}}));
}

TEST(Diagnosis, AWaitThatRemainsWithNoLoaderKeepsItsCost) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = late_batch([](const Trial&) { return true; })(trial);
    if (!trial.changes.contains("data")) add_loaders(run, 16);
    return run;
  });
  EXPECT_EQ(named(result.findings), (Named{{"loader", {1}}}));
  EXPECT_NEAR(result.findings.at(0).cost_ms.value(), 200, 1);
  EXPECT_THAT(result.findings.at(0).remedy, HasSubstr("remains with no loader"));
  EXPECT_FALSE(result.findings.at(0).flags);
}

TEST(Diagnosis, ALargeStageThatTheLedgerContradictsRulesOutTheAllClear) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = healthy_run(1);
    set_step(run, 100);
    const bool loads = !trial.changes.contains("data");
    if (loads) add_loaders(run, 2);
    delay(run, 0, loads ? Part::data_wait : Part::other, 50);
    return run;
  });
  EXPECT_EQ(result.findings.at(0).cause, "compute");
  EXPECT_THAT(result.findings.at(0).evidence, HasSubstr("disagree on loading the data"));
  EXPECT_NE(result.findings.at(0).remedy, "None is needed.");
}

TEST(Diagnosis, AContradictedStageCostsOnlyWhatTheLedgerConfirms) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = late_batch([](const Trial& each) { return each.collectives; })(trial);
    if (trial.collectives) delay(run, -1, Part::allreduce_exposed, 49.5);
    return run;
  });
  EXPECT_EQ(result.findings.at(0).cause, "loader");
  EXPECT_NEAR(result.findings.at(1).cost_ms.value(), 50, 1e-9);
  EXPECT_THAT(result.findings.at(1).evidence, HasSubstr("confirms only 50.0 ms"));
}

TEST(Diagnosis, WorkersThatDidNotHelpAreNotRecommended) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = healthy_run(1);
    run.watched = std::make_shared<WatchedJob>(WatchedJob{.loader = WatchedLoader{.workers = 8}});
    set_step(run, 100);
    if (!trial.changes.contains("data")) delay(run, -1, Part::data_wait, 100);
    return run;
  });
  const Finding& finding = result.findings.at(0);
  EXPECT_EQ(finding.cause, "loader");
  EXPECT_THAT(finding.evidence, HasSubstr("1.00 times as high, which is within the noise"));
  EXPECT_THAT(finding.remedy, HasSubstr("with 20, the job still waited 100.0 ms"));
  EXPECT_EQ(finding.pytorch, std::nullopt);
}

TEST(Diagnosis, ItDoesNotAskForItself) {
  const Result result = diagnosed(600, [](const Trial&) {
    Result run = healthy_run();
    run.config["sync_bn"] = true;
    set_step(run, 100);
    return run;
  });
  EXPECT_EQ(result.findings.at(0).remedy, "None is needed.");
}

TEST(Diagnosis, TheWaterfallSplitsTheStepAndChecksTheLedger) {
  const Result result = diagnosed(600, layered);
  const Diagnosis& diagnosis = result.diagnosis.value();
  EXPECT_THAT(names_of(diagnosis.waterfall),
              ElementsAre("compute", "other_ranks", "allreduce", "overlap", "sync_bn", "data"));
  const std::vector<double> planted = {100, 2, 40, 8, 2, 80};
  for (std::size_t i = 0; i < planted.size(); ++i) {
    EXPECT_NEAR(diagnosis.waterfall.at(i).added_ms, planted[i], 1e-9);
  }
  EXPECT_NEAR(diagnosis.waterfall.front().samples_per_s, 4000, 1e-6);
  EXPECT_NEAR(diagnosis.waterfall.back().step_ms, 232, 1e-9);
  EXPECT_EQ(diagnosis.waterfall[2].agrees, true);
  EXPECT_EQ(diagnosis.waterfall[5].agrees, false);
  EXPECT_THAT(diagnosis.notes.back(),
              HasSubstr("80.0 ms for loading the data, and the ledger 60.0 ms"));
  EXPECT_EQ(result.findings.at(0).cause, "loader");
  EXPECT_NEAR(result.findings.at(0).cost_ms.value(), 80, 1e-9);
  EXPECT_NEAR(result.findings.at(1).cost_ms.value(), 48, 1e-9);
}

TEST(Diagnosis, OnlyGainsAreCombinedAndTheCombinationIsMeasured) {
  const Result result = diagnosed(600, layered);
  EXPECT_EQ(remedy_of(result, "local_batch_norm").verdict, "within_noise");
  EXPECT_FALSE(remedy_of(result, "workers").changes_arithmetic);
  const Remedy best = remedy_of(result, result.diagnosis.value().best.value());
  EXPECT_EQ(best.flags, "--grad-compression fp16 --workers 4");
  EXPECT_NEAR(best.speedup.value(), 232.0 / 152, 1e-9);
  EXPECT_TRUE(best.changes_arithmetic);
}

TEST(Diagnosis, ASmallBudgetGoesToTheRemovalsAndListsTheRest) {
  const Diagnosis diagnosis = diagnosed(36, layered).diagnosis.value();
  EXPECT_THAT(names_of(diagnosis.experiments), ElementsAre("baseline", "synthetic", "no_sync_bn"));
  EXPECT_THAT(names_of(diagnosis.skipped), testing::IsSupersetOf({"no_allreduce", "workers"}));
  EXPECT_THAT(names_of(diagnosis.waterfall), ElementsAre("rest", "sync_bn", "data"));
  EXPECT_EQ(diagnosis.best, "baseline");
  EXPECT_THAT(diagnosis.notes.back(), HasSubstr("a larger --budget"));
}

TEST(Diagnosis, AutotuningNeverOverrunsTheBudget) {
  for (int budget_s = 22; budget_s < 200; budget_s += 3) {
    EXPECT_LE(diagnosed(budget_s, untuned(1.2)).diagnosis.value().seconds, budget_s);
  }
  EXPECT_THAT(diagnosed(10, untuned(1.2)).diagnosis.value().notes.at(0), HasSubstr("exceeded"));
}

TEST(Diagnosis, ExperimentsGiveSettingsTheirCostOrClearThem) {
  const Result result = diagnosed(600, untuned(2));
  EXPECT_EQ(named(result.findings), (Named{{"layout", {0}}, {"precision", {0}}}));
  EXPECT_NEAR(result.findings[0].cost_ms.value(), 50, 1e-9);
  EXPECT_EQ(remedy_of(result, "larger_batch").verdict, "out_of_memory");
  EXPECT_NEAR(remedy_of(result, "combined_1").speedup.value(), 3, 1e-9);
  const Result slower = diagnosed(600, untuned(0.8));
  EXPECT_EQ(named(slower.findings), (Named{{"precision", {0}}}));
  EXPECT_EQ(remedy_of(slower, "channels_last").verdict, "loss");
  EXPECT_EQ(slower.diagnosis.value().best, "amp");
}

TEST(Diagnosis, ABaselineThatDoesNotRepeatWidensTheNoise) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = untuned(1.1)(trial);
    if (trial.name == kBaselineAgain) set_step(run, 100 / 1.15);
    return run;
  });
  EXPECT_EQ(remedy_of(result, "channels_last").verdict, "within_noise");
  EXPECT_EQ(remedy_of(result, "amp").verdict, "gain");
}

TEST(Diagnosis, ASpeedupIsHostBoundIfEitherOfItsRunsIs) {
  for (const std::string& name : {"amp"s, std::string(kBaseline)}) {
    const Result result = diagnosed(600, [&](const Trial& trial) {
      Result run = untuned(1.1)(trial);
      if (trial.name == name) run.caveats.emplace_back("host_bound");
      return run;
    });
    EXPECT_EQ(remedy_of(result, "amp").host_bound, true);
    EXPECT_EQ(remedy_of(result, "channels_last").host_bound, name == kBaseline);
  }
}

TEST(Diagnosis, ANoisyExperimentOverrulesNothing) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = layered(trial);
    if (trial.name == kWithoutData) run.summary->samples_per_s_ci95 = {{2000, 3300}};
    return run;
  });
  EXPECT_EQ(result.diagnosis.value().waterfall.back().agrees, std::nullopt);
  EXPECT_NEAR(result.findings.at(0).cost_ms.value(), 60, 1e-9);
}

TEST(Diagnosis, OnASharedGpuNoTimeIsACost) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = layered(trial);
    if (run.ranks.size() > 1) run.caveats = {"shared_gpu"};
    return run;
  });
  EXPECT_TRUE(result.findings.empty());
  EXPECT_TRUE(result.diagnosis.value().waterfall.empty());
  EXPECT_FALSE(remedy_of(result, "workers").speedup);
  EXPECT_EQ(result.diagnosis.value().best, "baseline");
}

TEST(Diagnosis, OfWorkersThatGainAlikeOnlyTheFewestAreAdvised) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = healthy_run(1);
    const auto changed = trial.changes.find("workers");
    const int workers = changed == trial.changes.end()
                            ? 8
                            : static_cast<int>(std::get<std::int64_t>(changed->second));
    run.watched =
        std::make_shared<WatchedJob>(WatchedJob{.loader = WatchedLoader{.workers = workers}});
    set_step(run, 100);
    if (trial.changes.contains("data")) return run;
    delay(run, -1, Part::data_wait, workers == 8 ? 100 : 30 - workers / 10.0);
    return run;
  });
  const Diagnosis& diagnosis = result.diagnosis.value();
  EXPECT_NE(diagnosis.remedies.at(0).flags, "num_workers=16");
  EXPECT_EQ(remedy_of(result, diagnosis.best.value()).flags, "num_workers=16");
  EXPECT_THAT(result.findings.at(0).pytorch.value(), HasSubstr("num_workers=16"));
  EXPECT_THAT(changes_to_make(diagnosis),
              ElementsAre(testing::Field(&Remedy::flags, "num_workers=16")));
}

}  // namespace
}  // namespace ddpbench
