#include <gtest/gtest.h>

#include <random>

#include "logs.hpp"
#include "results/io/json.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

using Printer = Lines (*)(const Job&);
constexpr std::array<Printer, 5> kPrinters = {
    timm_log, [](const Job& job) { return example_log(job); }, apex_log, torchvision_log, dle_log};

const Lines kTraceback = {"Traceback (most recent call last):", "  File \"train.py\", line 9",
                          "    raise ValueError(message)"};

std::string refusal_of(const std::string& text) {
  try {
    import_text(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Variations, DecoratedLinesReadLikeCleanOnes) {
  const std::vector<std::pair<std::string, std::string>> decorations = {
      {"[1,0]<stdout>:", "\n"},
      {" 0: ", "\r\n"},
      {"[rank0]:", "\n\n"},
      {"[default0]:INFO:train:", "  \n"},
      {"trainer-1  | ", "\n"},
      {"[pod/a-0/b] 2024-05-01T10:00:00.123Z stdout F ", "\n"},
      {"2024-05-01 10:00:00,123 - train: [ INFO] - ", "\n"},
      {"\x1b[1;32m", "\x1b[0m\x1b[K\n"},
      {" 45%|####  | 9/20 [00:01<00:02]\r", "\r"}};
  for (const Printer print : kPrinters) {
    const Lines lines = print({.stall_s = 1});
    const std::string clean = to_json_text(import_one(lines));
    for (const auto& [before, after] : decorations) {
      EXPECT_EQ(to_json_text(import_text(text_of(lines, before, after)).at(0)), clean) << before;
    }
  }
}

TEST(Variations, ACutLastLineIsWholeOrLeftOut) {
  for (const Printer print : kPrinters) {
    const std::string text = text_of(print({.steps = 41}));
    const double whole_ms = step_ms(import_text(text).at(0));
    for (std::size_t cut = 1; cut < 170; ++cut) {
      const auto results = import_text(text.substr(0, text.size() - cut));
      ASSERT_EQ(results.size(), 1U);
      EXPECT_NEAR(step_ms(results[0]), whole_ms, 1) << cut;
    }
  }
}

/// Takes `chunk` lines from each rank in turn, as buffered output does.
Lines interleave(const std::vector<Lines>& ranks, std::size_t chunk, bool tagged) {
  Lines lines;
  for (std::size_t first = 0; first < ranks[0].size(); first += chunk) {
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      for (std::size_t i = first; i < std::min(first + chunk, ranks[rank].size()); ++i) {
        lines.push_back((tagged ? printed("%zu: ", rank) : "") + ranks[rank][i]);
      }
    }
  }
  return lines;
}

TEST(Variations, InterleavedRanksAreOneRun) {
  std::vector<Lines> ranks;
  for (const double data_s : {0.01, 0.25, 0.04}) {
    ranks.push_back(Lines{"=> creating model 'resnet18'"} + example_log({.data_s = data_s}));
  }
  const Lines in_step = interleave(ranks, 1, false);
  for (const std::string& text :
       {text_of(in_step), text_of(in_step, "", ""), text_of(interleave(ranks, 8, false)),
        text_of(interleave(ranks, 3, true)), text_of(interleave(ranks, 100, true))}) {
    const auto results = import_text(text);
    ASSERT_EQ(results.size(), 1U);
    EXPECT_EQ(results[0].imported.value().logging_ranks, 3);
    EXPECT_EQ(results[0].summary.value().steps, 200);
    EXPECT_NEAR(step_ms(results[0]), 400, 0.6);
    EXPECT_NEAR(data_ms(results[0]), 100, 0.6);
    EXPECT_NEAR(results[0].summary->data_wait_ms.worst_rank.value(), 250, 0.6);
  }
  EXPECT_EQ(import_text(text_of(in_step + in_step)).size(), 2U);
}

TEST(Variations, LaterEpochsAreTheSteadyState) {
  for (const Printer print : kPrinters) {
    const Lines cold =
        print({.step_s = 2}) + Lines{"Test: [ 0/48]\tTime 9.0 (9.0)\tData 1.0 (1.0)"};
    const Result result = import_one(cold + print({.step_s = 0.3, .startup_s = 0, .epoch = 1}) +
                                         print({.step_s = 0.5, .startup_s = 0, .epoch = 2}),
                                     {.global_batch = 1024});
    EXPECT_EQ(result.imported.value().epochs, 3);
    EXPECT_NEAR(result.summary.value().samples_per_s.value(), 1024 / 0.4, 4);
    EXPECT_NE(result.warnings.at(0).find("first epoch"), std::string::npos);
    // A stub of a second epoch does not displace the first.
    EXPECT_NEAR(step_ms(import_one(print({}) + print({.startup_s = 0, .epoch = 1, .steps = 21}))),
                400, 1);
  }
}

TEST(Variations, AStallAtEachEpochsStartIsPartOfTheRate) {
  const auto epoch = [](int number, int steps) {
    return Job{.startup_s = 20, .epoch = number, .steps = steps, .steps_per_epoch = 201};
  };
  for (const Printer print : {kPrinters[0], kPrinters[1], kPrinters[3]}) {
    // However little of the last epoch the log holds, a start is spread over a whole one.
    for (const int last_steps : {201, 21}) {
      const Result result = import_one(print(epoch(0, 201)) + print(epoch(1, last_steps)));
      EXPECT_NEAR(step_ms(result), 400 + 20000.0 / 201, 1);
      EXPECT_NEAR(data_ms(result), 10 + 20000.0 / 201, 1);
      EXPECT_NE(result.findings.at(0).remedy.find("persistent_workers"), std::string::npos);
    }
  }
}

TEST(Variations, EachRunOfAFileIsAResult) {
  for (const Printer print : kPrinters) {
    const auto results = import_text(
        text_of(print({.steps = 101}) + print({.step_s = 0.2, .batch = 512, .every = 20})));
    ASSERT_EQ(results.size(), 2U);
    EXPECT_NEAR(step_ms(results[0]), 400, 0.6);
    EXPECT_NEAR(step_ms(results[1]), 200, 0.6);
    EXPECT_EQ(results[1].label, "job run 2");
  }
  EXPECT_EQ(import_text(text_of(timm_log({}) + apex_log({}))).size(), 2U);
}

TEST(Variations, HeadersAndErrorsBelongToTheirOwnRun) {
  const auto header = [](int ranks) {
    return Lines{printed("Training in distributed mode with multiple processes, 1 device per "
                         "process.Process 0, total %d, device cuda:0.",
                         ranks),
                 "Scheduled epochs: 90"};
  };
  const auto results = import_text(text_of(header(8) + timm_log({}) + header(4) + kTraceback +
                                           Lines{"ValueError: early"} + header(2) +
                                           timm_log({.epoch = 1}) + Lines{"Killed"}));
  ASSERT_EQ(results.size(), 3U);
  EXPECT_EQ(results[0].status, Status::complete);
  EXPECT_EQ(results[0].summary.value().world_size, 8);
  EXPECT_EQ(results[1].error, "ValueError: early");
  EXPECT_FALSE(results[1].summary);
  EXPECT_EQ(results[2].error, "Killed");
  EXPECT_EQ(results[2].summary.value().world_size, 2);
}

TEST(Endings, ACrashKeepsItsStepsAndItsErrorLine) {
  const std::string memory = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB";
  const std::vector<std::tuple<Lines, Status, std::string>> endings = {
      {kTraceback + Lines{"[rank3]: ValueError: bad", "x.ChildFailedError: "}, Status::failed,
       "ValueError: bad"},
      {Lines{"RuntimeError: NCCL error"} + kTraceback + Lines{memory}, Status::failed, memory},
      {kTraceback, Status::failed, "the log ends in a Python traceback"},
      {{"srun: error: a: task 1: Segmentation fault"}, Status::failed, "Segmentation fault"},
      {kTraceback + Lines{"KeyboardInterrupt"}, Status::interrupted, "KeyboardInterrupt"},
      {{"*** JOB 7 ON a CANCELLED AT 10:00 DUE TO TIME LIMIT ***"}, Status::interrupted, "LIMIT"}};
  for (const auto& [ending, status, error] : endings) {
    const Result result = import_one(timm_log({}) + ending);
    EXPECT_EQ(result.status, status) << error;
    EXPECT_NE(result.error.value_or("").find(error), std::string::npos) << error;
    EXPECT_NEAR(step_ms(result), 400, 0.6);
  }
  const Result early = import_one(Lines{"=> creating model 'vgg16'"} + kTraceback + Lines{memory});
  EXPECT_EQ(early.error, memory);
  EXPECT_FALSE(early.summary);
}

TEST(Endings, WarningsAndSurvivedErrorsAreNoCrash) {
  const Lines harmless =
      Lines{"a.py:3: UserWarning: fell back after RuntimeError: CUDA out of memory",
            "host:1:1 [0] NCCL WARN Failed to open libibverbs.so", "Top-1 Error: 24.1",
            "Exception ignored in: <function __del__>"} +
      kTraceback + Lines{"RuntimeError: DataLoader worker is killed"};
  EXPECT_EQ(import_one(timm_log({}) + harmless).status, Status::complete);
  const Lines survived = kTraceback + Lines{"OSError: image file is truncated"};
  EXPECT_EQ(import_one(survived + timm_log({}) + survived + timm_log({.epoch = 1})).status,
            Status::complete);
}

TEST(BadLogs, AreRefusedWithTheFileAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "job.log: is empty"},
      {"hello\n", "job.log: has no step line"},
      {text_of(kTraceback + Lines{"ImportError: no torch"}), "the error 'ImportError: no torch'"},
      {text_of(timm_log({.steps = 1})), "job.log: ends during start-up"},
      {"\x28\xB5\x2F\xFD", "packed with zstd"},
      {text_of(Lines(1001, text_of(timm_log({.steps = 11})))), "limit of 1000 runs"},
      {R"({"format_version": 9})", "job.log: format version 9 is newer"},
      {text_of(Lines(20000, "Epoch: [Train: 1 [DLL \x1b["), "", ""), "has no step line"}};
  for (const auto& [text, words] : cases) {
    EXPECT_NE(refusal_of(text).find(words), std::string::npos) << words;
  }
  const Scratch scratch;
  const auto huge = scratch.write("huge.log", "");
  std::filesystem::resize_file(huge, 17UL << 30U);
  try {
    read_log(huge, {});
    ADD_FAILURE() << "accepted";
  } catch (const InputError& error) {
    EXPECT_NE(std::string(error.what()).find("limit of 16384 MiB"), std::string::npos);
  }
}

TEST(BadLogs, DamageNeverGivesAResultThatCannotBeReadBack) {
  std::mt19937 random(1);
  const Lines damage = {"0", "999999999", "1e308", "1e-308", "nan", "-", "\n", ")", "\xFF"};
  int accepted = 0;
  for (int round = 0; round < 500; ++round) {
    std::string text = text_of(kPrinters.at(random() % kPrinters.size())({.steps = 41}));
    for (int i = 0; i < 6; ++i) {
      text.replace(random() % text.size(), random() % 6, damage[random() % damage.size()]);
    }
    if (refusal_of(text) != "accepted") continue;
    ++accepted;
    for (const Result& result : import_text(text)) {
      EXPECT_NO_THROW(from_json_text<Result>(to_json_text(result), "")) << text;
      EXPECT_TRUE(!result.summary || step_ms(result) > 0) << text;
    }
  }
  EXPECT_GT(accepted, 250);
}

}  // namespace
}  // namespace ddpbench
