#include <gmock/gmock.h>

#include "../made_up.hpp"
#include "report/document/wording.hpp"
#include "report/run/machine_text.hpp"
#include "report/terminal/result_text.hpp"
#include "report/terminal/sweep_text.hpp"
#include "results/schema/caveats.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Result full_run(std::int64_t ranks) {
  Result result = made_up("box", 600.0 * static_cast<double>(ranks), {{"world_size", ranks}});
  result.summary->gflop_per_image = 24.95;
  for (RankResult& rank : result.ranks) {
    for (Figure& ms : rank.ledger_ms.ms) ms = 1234.5;
    rank.telemetry = Telemetry{.seconds = 10, .power_w = Range{300, 290, 310}, .energy_j = 3000};
  }
  result.allreduce = AllReduce{"nccl", 25 << 20, 12.5, 1.5, 20, {{25 << 20, 3, 12.5}}};
  return result;
}

TEST(Wording, NumbersKeepThreeDigitsAndNullIsADash) {
  EXPECT_EQ(number(1281167.4), "1,281,167");
  EXPECT_EQ(number(99.96), "100");
  EXPECT_EQ(number(-12.34), "-12.3");
  EXPECT_EQ(fixed(-0.001, 2), "0.00");
  EXPECT_EQ(quantity(std::nullopt, "ms"), "-");
  EXPECT_EQ(change(0.875), "-12%");
  EXPECT_EQ(ranges_of({0, 1, 2, 5, 7, 8}), "0-2, 5, 7-8");
}

TEST(Wording, ControlCharactersAndBrokenUtf8AreReplaced) {
  EXPECT_EQ(printable("a\x1b[2J\n\xC2\x9B\xFF\xC3\xA9\xC0\x9B"), "a [2J  ?\xC3\xA9??");
}

TEST(RunText, GivesEachFigureWithItsUnit) {
  const std::string text = render_run_text(full_run(8), /*verbose=*/true);
  EXPECT_THAT(text, HasSubstr("4,800 images/s"));
  EXPECT_THAT(text, HasSubstr("25.0 MiB per step over nccl: 12.5 ms in total, 1.50 ms exposed"));
  EXPECT_THAT(text, HasSubstr("2.00 images/J"));
  EXPECT_THAT(text, HasSubstr("10% of the datasheet's 150 TFLOP/s"));
  EXPECT_THAT(text, HasSubstr("5,157 images/s, published in lambdal"));
}

TEST(RunText, ClaimsNoEfficiencyUnderACaveatThatVoidsIt) {
  for (const char* caveat : {"shared_gpu", "cpu", "timed_workload", "injected"}) {
    Result result = full_run(8);
    result.caveats = {caveat};
    const std::string text = render_run_text(result, /*verbose=*/true);
    EXPECT_THAT(text, ContainsRegex(std::string("Caveats +") + caveat));
    EXPECT_THAT(render_run_text(result), HasSubstr("! " + std::string(explain_caveat(caveat))));
    EXPECT_THAT(text, Not(ContainsRegex("images/J|TFLOP|published")));
  }
}

TEST(RunText, DropsUnknownColumnsAndShowsUnknownCellsAsDashes) {
  Result result = made_up("box", 1000, {{"world_size", std::int64_t{2}}});
  result.ranks[1].ledger_ms[Part::backward].reset();
  const std::string text = render_run_text(result);
  EXPECT_THAT(text, Not(HasSubstr("broadcast")));
  EXPECT_THAT(text, ContainsRegex("\n1 +66.67 +-\n"));
}

TEST(RunText, StaysShortAt256RanksAndKeepsTheStalledOne) {
  Result result = full_run(256);
  result.ranks[137].ledger_ms[Part::data_wait] = 7777;
  const std::string text = render_run_text(result);
  EXPECT_THAT(text, ContainsRegex("\n137 +7,777.00"));
  EXPECT_LT(split(text, '\n').size(), 70U);
  const std::string details = render_run_text(result, /*verbose=*/true);
  EXPECT_LT(split(details, '\n').size(), 120U);
  for (const auto line : split(details, '\n')) EXPECT_LE(line.size(), 120U) << line;
}

TEST(SweepText, PoolsRepeatsAndListsWhatWasNotMeasured) {
  std::vector<Result> results = {made_up("box", 1000), made_up("box", 3000),
                                 made_up("box", 9000, {{"channels_last", true}})};
  results[2].status = Status::out_of_memory;
  results[2].error = "batch 100 does not fit";
  const std::string text = render_sweep_text(results, {{"sync_bn=true", "one rank"}});
  EXPECT_THAT(text, ContainsRegex("NCHW +fp16 +2 +1,500"));
  EXPECT_THAT(text,
              ContainsRegex("channels-last +out_of_memory +measured +batch 100 does not fit"));
  EXPECT_THAT(text, ContainsRegex("sync_bn=true +skipped +- +one rank"));
}

TEST(SweepText, EndsWithTheAnswerAndKeepsTheTunedRateApart) {
  const std::string text = render_sweep_text(
      {made_up("box", 1000, {{"data", std::string("generated")}}),
       made_up("box", 2000, {{"data", std::string("synthetic")}}),
       made_up("box", 5000,
               {{"data", std::string("synthetic")}, {"engine", std::string("tuned")}})},
      {});
  EXPECT_THAT(text, ContainsRegex("\nJPEG files +fp16 +1 +1,000"));
  EXPECT_THAT(
      text, testing::EndsWith(
                "\"no loader\" has the highest rate: 2,000 images/s.\n"
                "- The tuned engine reaches 5,000 images/s. You cannot turn it on in PyTorch.\n"));
}

TEST(SweepText, NamesACaseByWhatVariesAndCallsOnlyImagesJpegFiles) {
  const Settings settings = {{"precision", std::string("fp16")},
                             {"data", std::string("generated")},
                             {"workload", std::string("any")}};
  EXPECT_EQ(describe_sweep_case("precision=fp16,data=generated", settings, true),
            "fp16, JPEG files");
  EXPECT_EQ(describe_sweep_case("data=generated", settings, false), "generated data");
}

TEST(MachineText, ShowsHostsSoftwareAndWarnings) {
  const HostInfo host{
      .name = "node", .ram_mib = 2048, .gpus = {{.name = "NVIDIA A40", .nvlinks = 0}}};
  const std::string text = render_machine_text({{host}}, {{"nccl", std::nullopt}}, {"Too hot."});
  EXPECT_THAT(text, ContainsRegex("RAM +2.00 GiB"));
  EXPECT_THAT(text, HasSubstr("NVIDIA A40"));
  EXPECT_THAT(text, ContainsRegex("nccl +-"));
  EXPECT_THAT(text, HasSubstr("! Too hot."));
}

}  // namespace
}  // namespace ddpbench
