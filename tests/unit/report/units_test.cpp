#include <gmock/gmock.h>

#include <map>

#include "../analysis/runs.hpp"
#include "report/export/formats.hpp"
#include "report/terminal/result_text.hpp"

namespace ddpbench {
namespace {

using testing::HasSubstr;
using testing::Not;

/// A watched job whose loader takes half of each step, with telemetry. Its settings are those of a
/// published ResNet-50 run.
Result watched_job(const std::string& label, const std::string& unit) {
  Result result = healthy_run(8);
  result.label = label;
  result.producer = "watch";
  result.config["channels_last"] = false;
  result.summary->unit = unit;
  result.allreduce.reset();
  delay(result, -1, Part::data_wait, 100);
  for (RankResult& rank : result.ranks) rank.telemetry = Telemetry{.seconds = 10, .energy_j = 2500};
  return result;
}

std::string compared_in(Format format, const std::vector<Result>& results) {
  std::vector<Input> inputs;
  inputs.reserve(results.size());
  for (const Result& result : results) inputs.push_back({result.label, {{{result.label, result}}}});
  Report report = results.size() == 1 ? Report::by_label(inputs) : Report::compare(inputs);
  report.set_price(results.front().label + "=10");
  set_verbose(true);
  std::string text = render(report, format);
  set_verbose(false);
  return text;
}

/// The first row by column. No cell of these tests holds a comma.
std::map<std::string, std::string> first_csv_row(const std::string& csv) {
  std::map<std::string, std::string> row;
  std::size_t name = 0;
  std::size_t cell = csv.find('\n') + 1;
  while (name <= csv.find('\n')) {
    const std::size_t name_end = csv.find_first_of(",\n", name);
    const std::size_t cell_end = csv.find_first_of(",\n", cell);
    row[csv.substr(name, name_end - name)] = csv.substr(cell, cell_end - cell);
    name = name_end + 1;
    cell = cell_end + 1;
  }
  return row;
}

TEST(Units, NoViewCallsSequencesImages) {
  Result a = watched_job("a", "sequences");
  a.summary->tokens_per_s = 512'000;
  const Result b = watched_job("b", "sequences");
  EXPECT_THAT(render_run_text(a), HasSubstr("512,000 tokens/s"));
  EXPECT_THAT(render_run_text(a, /*verbose=*/true), HasSubstr("2.00 sequences/J"));
  for (const Format format : {Format::text, Format::markdown, Format::html}) {
    for (const std::string& text : {compared_in(format, {a}), compared_in(format, {a, b})}) {
      EXPECT_THAT(text, HasSubstr("4,000 sequences/s"));
      for (const char* word : {"images/", "images per", "0 images", "ImageNet", "ublished"}) {
        EXPECT_THAT(text, Not(HasSubstr(word)));
      }
    }
  }
  const Result images = watched_job("a", "images");
  EXPECT_THAT(compared_in(Format::text, {images, watched_job("b", "images")}),
              HasSubstr("ImageNet"));
  EXPECT_THAT(compared_in(Format::text, {images}), HasSubstr("Published rate"));
}

TEST(Units, ImageFieldsAreEmptyForOtherSamples) {
  const Result job = watched_job("a", "sequences");
  const std::string json = compared_in(Format::json, {job});
  EXPECT_THAT(json, HasSubstr(R"("unit": "sequences")"));
  EXPECT_THAT(json, HasSubstr(R"("reachable_samples_per_s": 8000)"));
  EXPECT_THAT(json, Not(testing::ContainsRegex(R"(images_per_[a-z_0-9]+": [^n])")));
  const auto row = first_csv_row(compared_in(Format::csv, {job}));
  EXPECT_EQ(row.at("unit"), "sequences");
  EXPECT_EQ(row.at("samples_per_s"), "4000");
  for (const char* column : {"images_per_s", "images_per_joule", "cost_per_epoch"}) {
    EXPECT_EQ(row.at(column), "") << column;
  }
  const auto images = first_csv_row(compared_in(Format::csv, {watched_job("a", "images")}));
  EXPECT_EQ(images.at("images_per_s"), "4000");
  EXPECT_EQ(images.at("samples_per_s"), "4000");
}

TEST(Units, RatesOfDifferentUnitsHaveNoRatio) {
  const std::vector<Result> jobs = {watched_job("a", "images"), watched_job("b", "sequences")};
  const std::string text = compared_in(Format::markdown, jobs);
  EXPECT_THAT(text, HasSubstr("b has no ratio to a: a counts images and b counts sequences."));
  EXPECT_THAT(text, HasSubstr("4,000 images/s"));
  EXPECT_THAT(text, HasSubstr("4,000 sequences/s"));
  EXPECT_THAT(compared_in(Format::json, jobs), HasSubstr(R"("ratio": null)"));
  EXPECT_THAT(compared_in(Format::json, jobs), HasSubstr(R"("gap": null)"));
}

TEST(Units, AnUnknownBatchLeavesTheStepTimeAndTheFindings) {
  Result job = watched_job("a", "samples");
  job.config.clear();
  job.summary = Summary{.world_size = 8, .steps = 100, .unit = "samples", .step_ms = {.mean = 200}};
  EXPECT_THAT(render_run_text(job), HasSubstr("[loader, 100 ms per step (50%)]"));
  for (const Format format : {Format::markdown, Format::html, Format::json}) {
    EXPECT_THAT(compared_in(format, {job}), HasSubstr("a takes 200 ms per step."));
    EXPECT_THAT(compared_in(format, {job}),
                HasSubstr(format == Format::json ? "loses 50% of its time to stalls"
                                                 : "That costs 50% of the time"));
    EXPECT_THAT(compared_in(format, {job, watched_job("b", "samples")}),
                HasSubstr("its batch size was not observed"));
  }
  const auto row = first_csv_row(compared_in(Format::csv, {job}));
  EXPECT_EQ(row.at("step_ms"), "200");
  EXPECT_EQ(row.at("samples_per_s"), "");
}

}  // namespace
}  // namespace ddpbench
