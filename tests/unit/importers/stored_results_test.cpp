#include "importers/stored/stored_results.hpp"

#include <gtest/gtest.h>

#include "../scratch.hpp"
#include "results/io/json.hpp"
#include "results/io/result_writer.hpp"
#include "results/io/steps_reader.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {
namespace fs = std::filesystem;

std::string result_json(const std::string& label) {
  return to_json_text(Result{.status = Status::complete, .label = label});
}

std::string labels(const ResultSet& set) {
  std::string text;
  for (const StoredResult& stored : set.results) text += stored.result.label;
  return text;
}

std::vector<StepRow> rows_of(const fs::path& file) {
  std::vector<StepRow> rows;
  read_steps(file, [&](const StepRow& row) { rows.push_back(row); });
  return rows;
}

template <class Read>
void expect_refusal(Read read, const fs::path& path, const std::string& words) {
  try {
    read(path);
    ADD_FAILURE() << "accepted, but expected: " << words;
  } catch (const InputError& error) {
    const std::string message = error.what();
    EXPECT_TRUE(message.starts_with(path.string())) << message;
    EXPECT_NE(message.find(words), std::string::npos) << message;
  }
}

TEST(ResultReader, ReadsAFolderOrItsFile) {
  const Scratch scratch;
  const auto file = scratch.write("run/result.json", "\xEF\xBB\xBF" + result_json("a"));
  EXPECT_FALSE(read_results(file).results.at(0).steps_file);
  const auto steps = scratch.write("run/steps.csv", "step,rank,step_ms\n");
  EXPECT_EQ(labels(read_results(file)), "a");
  EXPECT_EQ(read_results(file.parent_path()).results.at(0).steps_file, steps);
}

TEST(ResultReader, KeepsASweepsOrderAndNotesMissingRuns) {
  const Scratch scratch;
  for (const std::string name : {"a", "b", "c"}) {
    scratch.write("all/sweep/" + name + "/result.json", result_json(name));
  }
  const auto index = scratch.write(
      "all/sweep/sweep.json",
      to_json_text(SweepIndex{.runs = {"c", "gone", "a"}, .skipped = {{"sync_bn", "one rank"}}}));
  scratch.write("all/z/result.json", result_json("z"));
  fs::create_directory_symlink("z", scratch.path() / "all/zz-latest");
  fs::create_directory_symlink(".", scratch.path() / "all/loop");

  const ResultSet set = read_results(scratch.path() / "all");
  EXPECT_EQ(labels(set), "cabz");
  EXPECT_EQ(set.skipped.at(0).reason, "one rank");
  EXPECT_NE(set.notes.at(0).find("1 of the sweep's 3 runs have no result: 'gone'"),
            std::string::npos);
  EXPECT_EQ(labels(read_results(index)), "cab");
}

TEST(ResultReader, NamesTheFileThatIsDamagedNewerOrAbsent) {
  const Scratch scratch;
  expect_refusal(read_results, scratch.path() / "absent", "No such file");
  scratch.write("1/2/3/4/5/result.json", result_json("deep"));
  expect_refusal(read_results, scratch.path(), "holds no result.json");
  scratch.write("cut/result.json", result_json("a").substr(0, 50));
  expect_refusal(read_results, scratch.path(), "cut/result.json: damaged JSON");
  expect_refusal(read_results, scratch.write("new.json", R"({"format_version": 2})"), "newer");
  scratch.write("sweep/sweep.json", "[]");
  expect_refusal(read_results, scratch.path() / "sweep", "sweep.json: not a ddpbench result");
}

TEST(ResultReader, NotesEachFolderWhoseResultIsDamagedOrAbsent) {
  const Scratch scratch;
  scratch.write("a/result.json", result_json("a"));
  scratch.write("cut/result.json", result_json("cut").substr(0, 50));
  fs::create_directory(scratch.path() / "empty");
  scratch.write("killed/steps.csv", "");
  scratch.write("plots/rate.svg", "");
  scratch.write("sweep/sweep.json", "{");
  scratch.write("sweep/z/result.json", result_json("z"));
  const ResultSet set = read_results(scratch.path());
  EXPECT_EQ(labels(set), "az");
  EXPECT_EQ(set.unreadable, 4U);
  ASSERT_EQ(set.notes.size(), 4U);
  EXPECT_NE(set.notes[0].find("cut/result.json: damaged JSON"), std::string::npos);
  EXPECT_TRUE(set.notes[1].ends_with("empty: holds no result.json"));
  EXPECT_TRUE(set.notes[2].ends_with("killed: holds no result.json"));
}

TEST(ResultReader, SummarisesTheWholeStepsOfAKilledRun) {
  const Scratch scratch;
  Result killed;
  killed.config = {{"batch_size", 10L}, {"world_size", 2L}, {"accumulate", 3L}};
  scratch.write("result.json", to_json_text(killed));
  const std::string header = "step,rank,step_ms,data_wait,sync_bn\n";
  scratch.write("steps.csv", header + "0,0,100,0,\n0,1,100,20,\n1,0,300,0,\n1,1,300,60,\n" +
                                 "2,0,9000,0,\n2,1,90");
  const Result result = read_results(scratch.path()).results.at(0).result;
  const Summary summary = result.summary.value();
  EXPECT_EQ(result.status, Status::running);
  EXPECT_TRUE(has_caveat(result, "unfinished"));
  EXPECT_EQ(summary.steps, 2);
  EXPECT_EQ(summary.global_batch, 60);
  EXPECT_EQ(summary.samples_per_s, 300);
  EXPECT_EQ(summary.data_wait_ms.mean, 20);
  EXPECT_EQ(summary.data_wait_ms.worst_rank, 40);
  EXPECT_EQ(result.ranks.at(1).step_ms.max, 300);
  EXPECT_FALSE(result.ranks.at(1).ledger_ms[Part::sync_bn]);

  killed.config["batch_size"] = "max";
  scratch.write("result.json", to_json_text(killed));
  EXPECT_FALSE(read_results(scratch.path()).results.at(0).result.summary.value().samples_per_s);
  scratch.write("steps.csv", header + "0,0,100,0,\n");
  EXPECT_FALSE(read_results(scratch.path()).results.at(0).result.summary);
  scratch.write("steps.csv", header + "0,0,100,0,\n0,0,100,0,\n");
  const ResultSet damaged = read_results(scratch.path());
  EXPECT_FALSE(damaged.results.at(0).result.summary);
  EXPECT_NE(damaged.notes.at(0).find("rank 0 has step 0 where step 1 belongs"), std::string::npos);
}

TEST(StepsReader, ReadsWhatTheWriterWroteAcrossItsBuffers) {
  const Scratch scratch;
  std::vector<StepRow> written(30000);
  for (std::size_t i = 0; i < written.size(); ++i) {
    written[i] = {
        .step = static_cast<long>(i), .rank = 3, .step_ms = 0.25 * static_cast<double>(i)};
    written[i].ledger[Part::other] = -0.5;
  }
  ResultWriter(scratch.path()).append(written);
  const auto rows = rows_of(scratch.path() / "steps.csv");
  ASSERT_EQ(rows.size(), written.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ASSERT_EQ(rows[i].step, written[i].step);
    ASSERT_EQ(rows[i].step_ms, written[i].step_ms);
    ASSERT_EQ(rows[i].ledger.ms, written[i].ledger.ms);
  }
}

TEST(StepsReader, FindsColumnsByNameInAnyEncoding) {
  const Scratch scratch;
  const std::string text = "Forward,note,\"rank\",step_ms,step\r\n\r\n 2.5,x,1,4,7\r\n1,x,1,4";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : text) utf16 += {letter, '\0'};
  for (const std::string& bytes : {text, "\xEF\xBB\xBF" + text, utf16}) {
    const auto rows = rows_of(scratch.write("steps.csv", bytes));
    ASSERT_EQ(rows.size(), 1U);
    EXPECT_EQ(rows[0].step, 7);
    EXPECT_EQ(rows[0].rank, 1);
    EXPECT_EQ(rows[0].ledger[Part::forward], 2.5);
    EXPECT_FALSE(rows[0].ledger[Part::backward]);
  }
}

TEST(StepsReader, ReadsWhatASpreadsheetSaved) {
  const Scratch scratch;
  for (const char* text : {"step;rank;step_ms\r0;0;1,5\r1;0;12,125\r",
                           "sep=;\nstep;rank;step_ms\n0;0;1,5\n;;\n1;0;12,125",
                           "step,rank,step_ms\r\n0,0,1.5\r\n1,0,12.125",
                           "step,rank,step_ms\n0,0,\"1,5\"\n1,0,\"12,1250\"\n",
                           "step\trank\tstep_ms\n0\t0\t1.5\n1\t0\t1.2125E+01\n",
                           "step,rank,step_ms\n0,0,1.5\n1,0,12.125\n2,0,1"}) {
    const auto rows = rows_of(scratch.write("steps.csv", text));
    ASSERT_EQ(rows.size(), 2U) << text;
    EXPECT_EQ(rows[0].step_ms, 1.5) << text;
    EXPECT_EQ(rows[1].step_ms, 12.125) << text;
  }
}

TEST(StepsReader, NamesTheDamagedLine) {
  const Scratch scratch;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"0,0\n", "line 3: fewer than 3 cells"}, {"0,0,1,2\n", "line 3: more than 3 cells"},
      {"0,-1,1\n", "line 3: rank is '-1'"},    {"0,0,nan\n", "line 3: step_ms is 'nan'"},
      {"0,0,\n", "line 3: step_ms is ''"},     {std::string(1000000, '0'), "line 3: longer than"}};
  for (const auto& [line, words] : cases) {
    expect_refusal(rows_of, scratch.write("s.csv", "step,rank,step_ms\n0,0,1\n" + line), words);
  }
  expect_refusal(rows_of, scratch.write("s.csv", "step|rank|step_ms\n"), "line 1: the header");
}

}  // namespace
}  // namespace ddpbench
