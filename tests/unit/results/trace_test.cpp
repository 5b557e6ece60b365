#include "results/io/trace.hpp"

#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>

namespace ddpbench {
namespace {

using Kind = TraceEvent::Kind;
using testing::ElementsAre;

/// The name of the row of each slice and each end of an arrow.
std::vector<std::string> rows_of(const std::vector<TraceEvent>& events) {
  const auto trace = nlohmann::json::parse(trace_file({trace_records(events, 0, 0)}));
  std::map<int, std::string> names;
  std::vector<std::string> rows;
  for (const auto& record : trace.at("traceEvents")) {
    if (record.at("name") == "thread_name") names[record.at("tid")] = record.at("args").at("name");
    if (record.at("ph") != "M") rows.push_back(names.at(record.at("tid")));
  }
  return rows;
}

TEST(Trace, AKernelThatStartsEarlyGetsAnotherRowAndItsArrowFollows) {
  EXPECT_THAT(rows_of({{.kind = Kind::runtime, .begin_ns = 0, .end_ns = 5, .lane = 1, .id = 2},
                       {.kind = Kind::kernel, .begin_ns = 10, .end_ns = 20, .lane = 7, .id = 1},
                       {.kind = Kind::kernel, .begin_ns = 19, .end_ns = 30, .lane = 7, .id = 2},
                       {.kind = Kind::kernel, .begin_ns = 30, .end_ns = 40, .lane = 7, .id = 3}}),
              ElementsAre("thread 1", "thread 1", "stream 7", "stream 7, overlapping",
                          "stream 7, overlapping", "stream 7"));
}

TEST(Trace, HostSlicesShareARowOnlyIfTheyNest) {
  EXPECT_THAT(rows_of({{.kind = Kind::step, .begin_ns = 0, .end_ns = 20},
                       {.kind = Kind::op, .begin_ns = 5, .end_ns = 20},
                       {.kind = Kind::op, .begin_ns = 15, .end_ns = 21}}),
              ElementsAre("thread 0", "thread 0", "thread 0, overlapping"));
}

}  // namespace
}  // namespace ddpbench
