#include "config/config.hpp"

#include <gmock/gmock.h>

#include "config/config_text.hpp"
#include "config/options.hpp"
#include "config/study.hpp"
#include "support/errors.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Settings settings_of(const std::string& yaml) {
  return expand(parse_study(yaml, "c.yaml")).at(0).settings;
}

std::vector<std::string> names_of(const StudyConfig& study) {
  std::vector<std::string> names;
  for (const StudyCase& one : expand(study)) names.push_back(one.name);
  return names;
}

TEST(Config, DefaultsDependOnTheDevice) {
  const Config gpu = make_config(settings_of(""), 8, /*on_gpu=*/true);
  EXPECT_EQ(gpu.batch_size, 128);
  EXPECT_EQ(gpu.world_size, 8);
  EXPECT_EQ(gpu.precision, Precision::fp16);
  EXPECT_EQ(gpu.stored.at("precision"), Setting("fp16"));
  EXPECT_EQ(make_config(settings_of(""), 8, false).precision, Precision::fp32);
  EXPECT_EQ(make_config(settings_of("precision: AMP"), 1, false).precision, Precision::fp16);
}

TEST(Config, ReadsFilesAsEditorsSaveThem) {
  const Scratch scratch;
  const Settings clean = settings_of("batch_size: 64\nsync_bn: true\nprecision: fp32_strict\n");
  const std::string messy =
      "# note\r\n\r\nBatch-Size :  \"64\" \r\nSYNC_BN: Yes\r\nprecision: FP32-Strict";
  std::string utf16 = "\xFF\xFE";
  for (const char c : messy) utf16 += {c, '\0'};
  for (const std::string& bytes : {messy, "\xEF\xBB\xBF" + messy, utf16, "---\n" + messy}) {
    EXPECT_EQ(expand(read_study(scratch.write("c.yaml", bytes))).at(0).settings, clean);
  }
}

TEST(Config, AnExtraCaseChangesTheKeysOutsideTheSweepAndFlagsWin) {
  StudyConfig study = parse_study(
      "global_batch: 8\nseed: 3\nsweep: {lr: [1, 2]}\n"
      "Extra-Cases:\n- {engine: tuned, batch_size: 2}\n",
      "c.yaml");
  EXPECT_EQ(expand(study).size(), 2);
  EXPECT_EQ(expand_extra_cases(study).at(0).name, "batch_size=2,engine=tuned");
  EXPECT_EQ(expand_extra_cases(study).at(0).settings,
            settings_of("seed: 3\nengine: tuned\nbatch_size: 2"));
  apply_flags(study, {{"global_batch", std::int64_t{4}}});
  EXPECT_EQ(expand_extra_cases(study).at(0).settings,
            settings_of("seed: 3\nengine: tuned\nglobal_batch: 4"));
}

TEST(Config, WrittenTextReadsBackTheSame) {
  const Settings given = {{"label", "a: \"b\" \\ # \u00e9"},
                          {"lr", 1e-5},
                          {"steps", std::int64_t{7}},
                          {"sync_bn", true}};
  const std::string text = config_text(given, "One.\nTwo.");
  EXPECT_THAT(text, testing::StartsWith("# One.\n# Two.\nlabel: "));
  EXPECT_EQ(parse_study(text, "c.yaml").given, given);
}

TEST(Config, AnEmptyKeyIsAnAbsentOne) {
  for (const std::string empty : {"sweep:\n  # lr: [1, 2]", "sweep:\n  lr:\n    # - 1", "steps:",
                                  "extra_cases:\n  # - {lr: 1}", "extra_cases:\n  - # lr: 1"}) {
    const StudyConfig study = parse_study("seed: 3\n" + empty, "c.yaml");
    EXPECT_EQ(study.given, parse_study("seed: 3", "c.yaml").given) << empty;
    EXPECT_TRUE(study.axes.empty() && study.extra_cases.empty()) << empty;
  }
}

TEST(Config, ErrorsNameTheLineAndTheKey) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"model: resnet18", "c.yaml:1: unknown key 'model'; did you mean 'workload'?"},
      {"amp: true", "c.yaml:1: unknown key 'amp'; did you mean 'precision: amp'?"},
      {"steps: 3\nsyncbn: true", "c.yaml:2: unknown key 'syncbn'; did you mean 'sync_bn'?"},
      {"batch_size: 1.5", "c.yaml:1: batch_size must be auto, max or a whole number"},
      {"batch_size: 99999999999999999999", "batch_size must be"},
      {"lr: nan", "lr must be auto or a number"},
      {"sweep: {steps: [1, ~]}", "steps has an empty entry"},
      {"stepz:", "unknown key 'stepz'"},
      {"extra_cases:\n- &a {lr: 1}\n- {<<: *a}",
       "c.yaml:3: YAML's merge key `<<` is not supported"},
      {"<<: {lr: 1}", "merge key"},
      {"extra_cases: {engine: tuned}", "c.yaml:1: extra_cases must be a list of maps"},
      {"extra_cases: [tuned]", "extra_cases must be a list of maps"},
      {"extra_cases:\n- engin: tuned", "c.yaml:2: unknown key 'engin'"},
      {"extra_cases:\n- repeats: 1", "set it outside `extra_cases:`"},
      {"extra_cases:\n- {batch_size: 2, global_batch: 2}", "exclude each other"},
      {"steps: 1\nSteps: 2", "c.yaml:2: steps is set twice"},
      {"batch_size: [1, 2]", "belong under `sweep:`"},
      {"sweep:\n  device: [cpu]", "c.yaml:2: device holds for the whole launch"},
      {"sweep:\n  precision: [amp, fp16]", "lists 'fp16' twice"},
      {"sweep:\n  seed: []", "empty list"},
      {"sweep:\n\tseed: [1]", "not tabs"},
      {"just words", "key: value"},
      {"batch_size: 4\nglobal_batch: 8", "exclude each other"},
      {"inject: rank=1,phase=data", "inject must be"},
      {"label: &a [*a]", "label takes one value"},
      {"label: " + std::string(30000, '['), "not valid YAML"},
  };
  for (const auto& [yaml, message] : cases) {
    const std::string text = yaml;
    EXPECT_THAT([&] { settings_of(text); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

TEST(Config, OversizedFilesAndSweepsAreRefused) {
  const Scratch scratch;
  EXPECT_THAT([&] { read_study(scratch.write("big.yaml", std::string(kMaxConfigBytes + 1, '#'))); },
              ThrowsMessage<InputError>(HasSubstr("limit")));
  std::string yaml = "sweep:\n";
  for (const char* key : {"seed", "steps", "warmup", "workers"}) {
    yaml += std::string("  ") + key + ": [1, 2, 3, 4, 5, 6, 7, 8, 9]\n";
  }
  EXPECT_THAT([&] { settings_of(yaml); }, ThrowsMessage<InputError>(HasSubstr("4096 cases")));
}

TEST(Config, AFlagReplacesASweptKey) {
  StudyConfig study = parse_study("sweep: {precision: [fp32, amp], batch_size: [1, max]}", "c");
  EXPECT_THAT(names_of(study),
              testing::ElementsAre("precision=fp32,batch_size=1", "precision=fp32,batch_size=max",
                                   "precision=fp16,batch_size=1", "precision=fp16,batch_size=max"));
  apply_flags(study, {{"global_batch", std::int64_t{48}}, {"accumulate", std::int64_t{2}}});
  EXPECT_THAT(names_of(study), testing::ElementsAre("precision=fp32", "precision=fp16"));
  EXPECT_EQ(make_config(expand(study)[0].settings, 4, true).batch_size, 6);
  EXPECT_THAT(why_not_applicable(expand(study)[0].settings, 5).value(),
              HasSubstr("does not divide"));
}

TEST(Config, SyncBatchNormNeedsCollectives) {
  EXPECT_TRUE(why_not_applicable(settings_of("sync_bn: true"), 1));
  EXPECT_FALSE(make_config(settings_of("sync_bn: true"), 1, true).sync_bn);
  EXPECT_TRUE(make_config(settings_of("sync_bn: true\nforce_collectives: true"), 1, true).sync_bn);
}

TEST(Config, TheOptionTableKnowsWhichValuesArePaths) {
  for (const char* key : {"workload", "data", "weights", "class_map"}) {
    EXPECT_TRUE(is_path_setting(key, "model.pt")) << key;
  }
  EXPECT_FALSE(is_path_setting("workload", "resnet50"));
  EXPECT_FALSE(is_path_setting("data", "generated"));
  EXPECT_FALSE(is_path_setting("label", "a/b"));
  EXPECT_FALSE(is_path_setting("from_a_later_version", "a/b"));
}

TEST(Config, ASlowTransferIsSlowOnEveryRank) {
  const Injection data = parse_injection("MS=200, phase=Data, rank=1").value();
  EXPECT_EQ(to_text(data), "rank=1,phase=data,ms=200");
  EXPECT_EQ(data.delay_ms(Injection::Phase::data, 1), 200);
  EXPECT_EQ(data.delay_ms(Injection::Phase::data, 0), 0);
  EXPECT_EQ(data.delay_ms(Injection::Phase::forward, 1), 0);
  EXPECT_EQ(
      parse_injection("rank=1,phase=allreduce,ms=5")->delay_ms(Injection::Phase::allreduce, 0), 5);
}

}  // namespace
}  // namespace ddpbench
