#include "analysis/compare/probe_ratios.hpp"
#include "analysis/fleet/host_pairs.hpp"
#include "fuzz.hpp"
#include "importers/inputs.hpp"
#include "results/io/json.hpp"

void ddpbench::read_bytes(std::string_view bytes, const Scratch& folder) {
  const ResultSet set = read_log(folder.write("nccl.txt", bytes), {});
  std::vector<const Result*> results;
  for (const StoredResult& stored : set.results) {
    must_work([&] { from_json_text<Result>(to_json_text(stored.result), "again"); });
    results.push_back(&stored.result);
  }
  judge_host_pairs(results);
  const std::vector<Case> cases = group_repeats(results);
  probe_ratios_of(cases.front(), cases.back());
}
