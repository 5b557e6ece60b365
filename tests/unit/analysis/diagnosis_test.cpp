#include <gmock/gmock.h>

#include <functional>

#include "analysis/diagnosis_plan.hpp"
#include "runs.hpp"

namespace ddpbench {
namespace {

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

TEST(Diagnosis, TheWaterfallSplitsTheStepAndChecksTheLedger) {
  const Result result = diagnosed(600, layered);
  const Diagnosis& diagnosis = result.diagnosis.value();
  EXPECT_THAT(names_of(diagnosis.waterfall),
              ElementsAre("compute", "other_ranks", "allreduce", "overlap", "sync_bn", "data"));
  const std::vector<double> planted = {100, 2, 40, 8, 2, 80};
  for (std::size_t i = 0; i < planted.size(); ++i) {
    EXPECT_NEAR(diagnosis.waterfall.at(i).added_ms, planted[i], 1e-9);
  }
  EXPECT_NEAR(diagnosis.waterfall.front().images_per_s, 4000, 1e-6);
  EXPECT_NEAR(diagnosis.waterfall.back().step_ms, 232, 1e-9);
  EXPECT_EQ(diagnosis.waterfall[2].agrees, true);
  EXPECT_EQ(diagnosis.waterfall[5].agrees, false);
  EXPECT_THAT(diagnosis.notes.back(), HasSubstr("80.0 ms for data, and the ledger 60.0 ms"));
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

TEST(Diagnosis, ANoisyExperimentOverrulesNothing) {
  const Result result = diagnosed(600, [](const Trial& trial) {
    Result run = layered(trial);
    if (trial.name == kWithoutData) run.summary->images_per_s_ci95 = {{2000, 3300}};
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

}  // namespace
}  // namespace ddpbench
