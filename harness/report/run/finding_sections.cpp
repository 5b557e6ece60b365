#include "report/run/finding_sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/compare/efficiency.hpp"
#include "analysis/compare/median_run.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "report/compare/case_tables.hpp"
#include "report/document/wording.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostInFull = 12;

Figure share_of(const Finding& finding, const Result& result) {
  const double step_ms = step_ms_of(result);
  return finding.cost_ms && step_ms > 0 ? Figure(*finding.cost_ms / step_ms) : std::nullopt;
}

void add_in_full(std::vector<Block>& blocks, const std::string& title, const Finding& finding) {
  Facts facts;
  facts.add("Evidence", finding.evidence);
  facts.add("Remedy", finding.remedy);
  facts.add("In ddpbench", finding.flags.value_or(""));
  facts.add("In PyTorch", finding.pytorch.value_or(""));
  blocks.insert(blocks.end(), {Heading{title, 3}, facts});
}

struct Example {
  std::string title;
  Finding finding;
  Figure share;
};

std::string reachable_rate(const Case& group, const Finding& finding) {
  const auto stalls = stalls_of(group);
  if (!stalls || !has_cause(finding, *stalls->cause) || !stalls->reachable_samples_per_s)
    return kUnknown;
  return "about " + roughly(*stalls->reachable_samples_per_s);
}

}  // namespace

std::string describe_finding(const Finding& finding, const Result& result) {
  if (has_cause(finding, kComputeCause)) {
    return findings_of(result).size() > 1 ? "compute: no other finding is known to cost a tenth"
                                          : "compute: no fault was found";
  }
  std::string text = finding.cause;
  if (!finding.ranks.empty()) {
    text += (finding.ranks.size() == 1 ? " on rank " : " on ranks ") + ranges_of(finding.ranks);
  }
  if (!finding.cost_ms) return text + ": cost not measured";
  return fmt::format("{}: {} per step ({})", text, quantity(finding.cost_ms, "ms"),
                     percent(share_of(finding, result)));
}

std::vector<Block> finding_blocks(const Result& result) {
  std::vector<Block> blocks;
  for (const Finding& finding : findings_of(result)) {
    add_in_full(blocks, describe_finding(finding, result), finding);
  }
  return blocks;
}

std::vector<Block> finding_blocks(const Study& study) {
  Table table{{text_column("machine"),
               text_column("case"),
               text_column("cause"),
               text_column("ranks"),
               {"cost (ms per step)"},
               {"share of the step"},
               {"reachable images/s"}},
              {},
              true};
  std::vector<Example> examples;
  for (const Side& side : study.sides) {
    std::map<std::string, Example> costliest;
    for (const Case& group : side.cases) {
      const Result* run = median_run(group);
      if (run == nullptr) continue;
      for (const Finding& finding : findings_of(*run)) {
        const Example example{
            fmt::format("{}{}: {}", side.name, side.cases.size() > 1 ? ", " + group.name : "",
                        describe_finding(finding, *run)),
            finding, share_of(finding, *run)};
        table.add({machine_cell(study.sides, side), group.name, finding.cause,
                   ranges_of(finding.ranks), number(finding.cost_ms), percent(example.share),
                   reachable_rate(group, finding)});
        if (has_cause(finding, kComputeCause)) continue;
        Example& kept = costliest.try_emplace(finding.cause, example).first->second;
        if (example.share > kept.share) kept = example;
      }
    }
    for (const auto& entry : costliest) examples.push_back(entry.second);
  }
  std::stable_sort(examples.begin(), examples.end(),
                   [](const Example& a, const Example& b) { return a.share > b.share; });
  examples.resize(std::min(examples.size(), kMostInFull));
  std::vector<Block> blocks = {
      Paragraph{
          "The cause compute means that no costly fault was found. Of repeats, the middle one by "
          "time lost is shown. A report on one result gives all of its evidence."},
      table};
  for (const Example& example : examples) add_in_full(blocks, example.title, example.finding);
  return blocks;
}

}  // namespace ddpbench
