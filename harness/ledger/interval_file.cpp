#include "ledger/interval_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Json = nlohmann::json;

Figure figure_in(const Json& line, const char* key) {
  return line.contains(key) && !line[key].is_null() ? Figure(line[key].get<double>())
                                                    : std::nullopt;
}

void add_interval(RankStep& step, const Json& fields) {
  const auto* name = std::ranges::find(kActivityNames, fields.at(0).get<std::string>());
  if (name == kActivityNames.end()) return;
  step.intervals.push_back({.activity = static_cast<Activity>(name - kActivityNames.begin()),
                            .lead_ms = fields.size() > 3 ? fields[3].get<float>() : -1,
                            .begin_ms = fields.at(1).get<double>(),
                            .end_ms = fields.at(2).get<double>(),
                            .bytes = fields.size() > 4 ? fields[4].get<std::int64_t>() : 0});
}

}  // namespace

std::string to_interval_line(const RecordedStep& recorded) {
  Json line = {{"rank", recorded.rank},
               {"step", recorded.number},
               {"step_ms", recorded.step.step_ms},
               {"last_transfer_end_ms", recorded.step.last_transfer_end_ms},
               {"intervals", Json::array()}};
  for (const StepInterval& each : recorded.step.intervals) {
    line["intervals"].push_back({kActivityNames.at(static_cast<std::size_t>(each.activity)),
                                 each.begin_ms, each.end_ms, each.lead_ms, each.bytes});
  }
  if (recorded.ended_at_s) line["ended_at_s"] = *recorded.ended_at_s;
  if (recorded.samples) line["samples"] = *recorded.samples;
  if (recorded.tokens) line["tokens"] = *recorded.tokens;
  if (!recorded.interruptions.empty()) line["interruptions"] = recorded.interruptions;
  return line.dump();
}

RecordedStep parse_interval_line(std::string_view text) {
  try {
    const Json line = Json::parse(text);
    RecordedStep recorded{
        .rank = line.at("rank").get<int>(),
        .number = line.at("step").get<std::int64_t>(),
        .step = {line.at("step_ms").get<double>(), line.value("last_transfer_end_ms", 0.0)},
        .ended_at_s = figure_in(line, "ended_at_s"),
        .samples = figure_in(line, "samples"),
        .tokens = figure_in(line, "tokens"),
        .interruptions = line.value("interruptions", std::vector<std::string>{})};
    if (recorded.step.step_ms < 0) throw InputError("step_ms is negative");
    for (const Json& fields : line.at("intervals")) add_interval(recorded.step, fields);
    return recorded;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("not a step: {:.200}", error.what()));
  }
}

IntervalReader::IntervalReader(std::filesystem::path file) : path_(std::move(file)), file_(path_) {
  if (!file_) throw InputError(fmt::format("{}: {}", path_.string(), std::strerror(errno)));
}

std::optional<RecordedStep> IntervalReader::next() {
  for (std::string text; std::getline(file_, text) && !file_.eof();) {
    ++line_;
    if (trim(text).empty()) continue;
    try {
      RecordedStep step = parse_interval_line(text);
      if (step.number <= last_step_) {
        throw InputError(fmt::format("step {} follows step {}", step.number, *last_step_));
      }
      last_step_ = step.number;
      return step;
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: line {}: {}", path_.string(), line_, error.what()));
    }
  }
  return std::nullopt;
}

}  // namespace ddpbench
