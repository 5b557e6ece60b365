#include "ledger/interval_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLargestIntervalFile = 256 * kMiB;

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

std::vector<RecordedStep> read_interval_file(const std::filesystem::path& file) {
  const std::string text = read_text_file(file, kLargestIntervalFile);
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<RecordedStep> steps;
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    if (trim(lines[i]).empty()) continue;
    try {
      RecordedStep next = parse_interval_line(lines[i]);
      if (!steps.empty() && next.number <= steps.back().number) {
        throw InputError(fmt::format("step {} follows step {}", next.number, steps.back().number));
      }
      steps.push_back(std::move(next));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: line {}: {}", file.string(), i + 1, error.what()));
    }
  }
  return steps;
}

}  // namespace ddpbench
