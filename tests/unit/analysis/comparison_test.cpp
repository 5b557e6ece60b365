#include "analysis/compare/comparison.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "../made_up.hpp"

namespace ddpbench {
namespace {

using namespace std::string_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Results = std::vector<Result>;

struct Compared {
  Compared(Results baseline, Results other) : results{std::move(baseline), std::move(other)} {
    sides = {{"a", group_repeats(pointers_to(results[0]))},
             {"b", group_repeats(pointers_to(results[1]))}};
    name_cases(sides);
    all = compare_sides(sides);
  }
  const std::vector<Pair>& pairs() const { return all[0].pairs; }
  Ratio ratio() const { return pairs().at(0).ratio.value(); }
  std::vector<std::string> misses(double percent) const {
    return check_slowdown(all, percent).misses;
  }

  std::array<Results, 2> results;
  std::vector<Side> sides;
  std::vector<Comparison> all;
};

Results repeats(const std::vector<double>& rates) {
  Results results;
  results.reserve(rates.size());
  for (const double rate : rates) results.push_back(made_up("box", rate));
  return results;
}

Result ended(Status status, const Settings& changes = {}) {
  Result result = made_up("box", 1, changes);
  result.status = status;
  return result;
}

TEST(Repeats, PoolAsImagesOverTime) {
  Results results = repeats({1000, 4000});
  results[1].summary->steps = 300;
  results[1].config["seed"] = std::int64_t{7};
  results.push_back(ended(Status::interrupted));
  const auto cases = group_repeats(pointers_to(results));
  ASSERT_EQ(cases.size(), 1U);
  EXPECT_DOUBLE_EQ(*cases[0].samples_per_s, 40000 / (10 + 7.5));
  EXPECT_EQ(cases[0].unfinished.size(), 1U);
}

TEST(Repeats, DifferInWarmUpUnlessItWasSwept) {
  Results results = repeats({1, 1});
  results[0].config["warmup"] = std::int64_t{0};
  results[1].config["warmup"] = std::int64_t{20};
  EXPECT_EQ(group_repeats(pointers_to(results)).size(), 1U);
  results[0].case_name = "lr=1,warmup=0";
  results[1].case_name = "lr=1,warmup=20";
  EXPECT_EQ(group_repeats(pointers_to(results)).size(), 2U);
}

TEST(Repeats, StayApartAcrossLabelsSoftwareAndLogs) {
  Results results = repeats({1, 1, 1, 1, 1});
  results[1].label = "other";
  results[2].software["libtorch"] = "2.10";
  results[3].source = results[4].source = Source::imported;
  EXPECT_EQ(group_repeats(pointers_to(results)).size(), 5U);
}

TEST(Ratio, HasWelchsInterval) {
  // The logarithms have a deviation of 0.01 on each side, which gives 4 degrees of freedom.
  const double e = std::exp(0.01);
  const Ratio ratio =
      Compared(repeats({100 / e, 100, 100 * e}), repeats({200 / e, 200, 200 * e})).ratio();
  EXPECT_NEAR(ratio.value, 2, 1e-9);
  EXPECT_NEAR((*ratio.ci95)[1], 2 * std::exp(2.776 * 0.01 * std::sqrt(2.0 / 3)), 1e-4);
  EXPECT_EQ(ratio.verdict, Verdict::faster);
}

TEST(Ratio, IsCertainOnlyFromThreeRepeatsOnEachSide) {
  const auto verdict = [](const std::vector<double>& other) {
    return Compared(repeats({100, 101, 99}), repeats(other)).ratio().verdict;
  };
  EXPECT_EQ(verdict({50}), Verdict::single_run);
  EXPECT_EQ(verdict({50, 50.1}), Verdict::too_few_repeats);
  EXPECT_EQ(verdict({50, 50.1, 49.9}), Verdict::slower);
  EXPECT_EQ(verdict({99, 100, 102}), Verdict::no_clear_difference);
}

/// In how many of 200 tries any case shows a difference, with 1% noise between repeats.
int tries_with_a_difference(int cases, double true_ratio) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.01);
  int found = 0;
  for (int attempt = 0; attempt < 200; ++attempt) {
    std::array<Results, 2> sides;
    for (int run = 0; run < 3 * cases; ++run) {
      const Settings which = {{"bucket_mib", std::int64_t{run % cases}}};
      sides[0].push_back(made_up("box", 1000 * noise(random), which));
      sides[1].push_back(made_up("box", 1000 * true_ratio * noise(random), which));
    }
    const RatioSummary ratios = Compared(sides[0], sides[1]).all[0].ratios;
    if (ratios.with(Verdict::no_clear_difference) < ratios.count) ++found;
  }
  return found;
}

TEST(Ratio, AConfigurationAgainstItselfShowsNoDifferenceInNineOfTenTries) {
  EXPECT_LE(tries_with_a_difference(1, 1), 20);
  EXPECT_LE(tries_with_a_difference(16, 1), 20);
  EXPECT_GE(tries_with_a_difference(1, 1.05), 180);
}

TEST(Pairing, MatchesVariedKeysAndListsFixedOnes) {
  const Settings four = {{"world_size", std::int64_t{4}}, {"data", "/b/train"s}};
  Results other = {made_up("b", 900, {{"world_size", std::int64_t{4}}}), made_up("b", 300, four)};
  other[1].precision_effective = "tf32";
  other[1].software["nccl"] = "2.28";
  const Compared compared({made_up("a", 100, {{"data", "/a"s}}), made_up("a", 200),
                           made_up("a", 1, {{"data", "generated"s}})},
                          other);
  ASSERT_EQ(compared.pairs().size(), 2U);
  EXPECT_DOUBLE_EQ(compared.pairs()[0].ratio->value, 4.5);
  EXPECT_DOUBLE_EQ(compared.pairs()[1].ratio->value, 3);
  EXPECT_THAT(
      compared.pairs()[1].differences,
      ElementsAre(Difference{"global batch", "100", "400"}, Difference{"rank count", "1", "4"},
                  Difference{"effective precision", "fp16", "tf32"},
                  Difference{"data", "/a", "/b/train"},
                  Difference{"nccl version", "null", "2.28"}));
  EXPECT_EQ(compared.all[0].only_in_baseline.at(0)->stored_name, "generated");
}

TEST(Pairing, TwoSingleCasesAlwaysPair) {
  const Compared compared(repeats({100}), {made_up("box", 150, {{"channels_last", true}})});
  EXPECT_THAT(compared.pairs().at(0).differences,
              ElementsAre(Difference{"channels_last", "false", "true"}));
}

TEST(Pairing, DoesNotGuessBetweenBaselineCases) {
  const Compared compared({made_up("x", 100), made_up("y", 200)}, {made_up("z", 100)});
  EXPECT_THAT(compared.pairs(), IsEmpty());
}

TEST(Pairing, GivesNoRatioForASharedGpu) {
  Results shared = repeats({10});
  shared[0].caveats = {"shared_gpu"};
  const Compared compared(repeats({100}), shared);
  EXPECT_FALSE(compared.pairs().at(0).ratio);
  EXPECT_FALSE(compared.pairs().at(0).gap);
  EXPECT_THAT(compared.misses(99), Contains(HasSubstr("shared a GPU")));
}

TEST(Gap, PutsThePlantedTimeInItsPart) {
  Results slow = repeats({1000});
  slow[0].summary->samples_per_s = 800;
  slow[0].summary->step_ms.mean = 125;
  slow[0].ranks[0].ledger_ms[Part::sync_bn] = 25;
  const Gap gap = *Compared(repeats({1000}), slow).pairs()[0].gap;
  EXPECT_FALSE(gap.per_1000_samples);
  EXPECT_NEAR(gap.total_ms, 25, 1e-9);
  EXPECT_NEAR(*gap.parts_ms[Part::sync_bn], 25, 1e-9);
  EXPECT_NEAR(*gap.parts_ms[Part::forward], 0, 1e-9);
  EXPECT_FALSE(gap.parts_ms[Part::broadcast]);
}

TEST(Gap, IsPerImageWhenBatchesDiffer) {
  const Gap gap =
      *Compared(repeats({1000}), {made_up("b", 2500, {{"batch_size", std::int64_t{500}}})})
           .pairs()[0]
           .gap;
  EXPECT_TRUE(gap.per_1000_samples);
  EXPECT_NEAR(gap.total_ms, -600, 1e-9);
  EXPECT_NEAR(*gap.parts_ms[Part::backward], -400, 1e-9);
}

TEST(Gap, LeavesWhatALogDoesNotStateUnattributed) {
  Results log = repeats({500});
  log[0].ranks.clear();
  log[0].summary->data_wait_ms.mean = 30;
  const Gap gap = *Compared(repeats({1000}), log).pairs()[0].gap;
  EXPECT_FALSE(gap.parts_ms[Part::forward]);
  EXPECT_NEAR(*gap.unattributed_ms, 70, 1e-9);
}

TEST(Gate, MissesOnlyBeyondTheLimit) {
  const Compared compared(repeats({100}), repeats({95}));
  EXPECT_THAT(compared.misses(5), IsEmpty());
  EXPECT_THAT(compared.misses(4.9), ElementsAre(HasSubstr("5.0% below")));
}

TEST(Gate, NeverPassesWhatItCouldNotCheck) {
  const Settings big = {{"batch_size", std::int64_t{512}}};
  const Result fine = made_up("box", 100);
  const Result also = made_up("box", 100, big);
  const Result too_big = ended(Status::out_of_memory, big);
  EXPECT_THAT(Compared({fine, also}, {fine}).misses(5), ElementsAre(HasSubstr("no case pairs")));
  EXPECT_THAT(Compared({fine, also}, {fine, too_big}).misses(5),
              ElementsAre(HasSubstr("out_of_memory")));
  EXPECT_THAT(Compared({fine}, {fine, ended(Status::failed)}).misses(5),
              ElementsAre(HasSubstr("failed")));
  EXPECT_THAT(Compared({fine, ended(Status::failed, big)}, {fine, also}).misses(5),
              ElementsAre(HasSubstr("failed")));
  EXPECT_THAT(Compared({too_big}, {too_big}).misses(5),
              ElementsAre(HasSubstr("nothing could be compared")));
  EXPECT_THAT(Compared({fine, too_big}, {fine, too_big}).misses(5), IsEmpty());
}

}  // namespace
}  // namespace ddpbench
