#include "fuzz.hpp"
#include "importers/stored/stored_results.hpp"
#include "results/io/json.hpp"
#include "results/io/steps_reader.hpp"

/// A zero byte parts result.json, or sweep.json, from steps.csv.
void ddpbench::read_bytes(std::string_view bytes, const Scratch& folder) {
  const std::size_t end = std::min(bytes.find('\0'), bytes.size());
  const std::string_view json = bytes.substr(0, end);
  if (json.find("\"runs\"") != std::string_view::npos) from_json_text<SweepIndex>(json, "sweep");
  const auto steps = folder.write("steps.csv", bytes.substr(std::min(end + 1, bytes.size())));
  const ResultSet set = read_results(folder.write("result.json", json));
  must_work([&] { from_json_text<Result>(to_json_text(set.results.at(0).result), "again"); });
  read_steps(steps, [](const StepRow& /*row*/) {});
}
