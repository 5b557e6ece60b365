#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/diagnose/job_candidates.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/stalls.hpp"
#include "results/schema/watched.hpp"
#include "runs.hpp"

namespace ddpbench {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

Result healthy_watched_job(const WatchedLoader& loader = {}) {
  Result result = healthy_run(2);
  result.producer = "watch";
  result.watched = std::make_shared<WatchedJob>(WatchedJob{.loader = loader});
  return result;
}

TEST(WatchedFindings, AnUpdateThatTakesHalfOfTheStepIsNoAllClear) {
  Result result = healthy_watched_job();
  EXPECT_EQ(named(find_causes(result)), (Named{{"compute", {0, 1}}}));
  delay(result, -1, Part::optimizer, 100);
  const Finding finding = find_causes(result).at(0);
  EXPECT_EQ(finding.cause, "optimizer");
  EXPECT_EQ(finding.cost_ms, result.ranks[0].ledger_ms[Part::optimizer]);
}

TEST(WatchedFindings, OneRanksSlowUpdateCountsOnceAndPointsToTheScript) {
  Result result = healthy_watched_job();
  delay(result, 1, Part::optimizer, 100);
  const Named causes = named(find_causes(result));
  EXPECT_EQ(causes.at(0), (Named::value_type{"straggler", {1}}));
  EXPECT_THAT(causes, Not(Contains(Key("optimizer"))));
  EXPECT_THAT(find_causes(result).at(0).remedy, HasSubstr("your script"));
}

TEST(WatchedFindings, MoreWorkersComeWithAWarningForAnIterableDataset) {
  const auto remedy = [](bool iterable) {
    Result result = healthy_watched_job({.workers = 1, .iterable = iterable});
    delay(result, -1, Part::data_wait, 100);
    return find_causes(result).at(0).remedy;
  };
  EXPECT_THAT(remedy(true), HasSubstr("repeats all of the samples"));
  EXPECT_THAT(remedy(false), Not(HasSubstr("repeats")));
}

TEST(WatchedFindings, TheRateWithoutStallsIsOnlyAFloor) {
  Result result = healthy_watched_job({.workers = 12});
  delay(result, -1, Part::data_wait, 100);
  EXPECT_TRUE(find_stalls(result).value().may_reach_more);
}

TEST(WatchedFindings, NormalizingOnTheGpuIsTriedOnlyWhereItCanHelp) {
  const auto is_tried = [](bool normalizes, double wait_ms) {
    Result result = healthy_watched_job({.workers = 4, .normalizes = normalizes});
    delay(result, -1, Part::data_wait, wait_ms);
    return std::ranges::any_of(job_candidates_for(result), [](const Candidate& candidate) {
      return candidate.changes.contains("normalize_on_gpu");
    });
  };
  EXPECT_TRUE(is_tried(true, 100));
  EXPECT_FALSE(is_tried(false, 100));
  EXPECT_FALSE(is_tried(true, 0));
}

TEST(WatchedFindings, TheLineToChangeHasTheWorkersThatAreNeeded) {
  Result result = healthy_watched_job({.workers = 8});
  delay(result, -1, Part::data_wait, 100);
  const Finding finding = find_causes(result).at(0);
  EXPECT_THAT(finding.remedy, HasSubstr("would take 20 workers"));
  EXPECT_THAT(finding.pytorch.value(), HasSubstr("num_workers=20"));
}

}  // namespace
}  // namespace ddpbench
