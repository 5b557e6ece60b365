#include "report/compare/finding_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/compare/median_run.hpp"
#include "analysis/findings/findings.hpp"
#include "report/compare/case_tables.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/document/wording.hpp"
#include "report/run/finding_blocks.hpp"
#include "report/run/run_blocks.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostInFull = 12;

struct Example {
  std::string title;
  Finding finding;
  Figure share;
};

std::string reachable_rate(const Case& group, const Finding& finding) {
  const auto stalls = stalls_of(group);
  if (!stalls || !has_cause(finding, *stalls->cause) || !stalls->reachable_samples_per_s)
    return kUnknown;
  return describe_reachable_rate(*stalls, "");
}

}  // namespace

std::vector<Block> finding_blocks(const Report& report) {
  const RateLabels rates(report.sides);
  Table table{{text_column("machine"),
               text_column("case"),
               text_column("cause"),
               text_column("ranks"),
               {"cost (ms per step)"},
               {"share of the step"},
               {"reachable " + rates.title()}},
              {},
              true};
  std::vector<Example> examples;
  bool python_would_wait = false;
  for (const Side& side : report.sides) {
    std::map<std::string, Example> costliest;
    for (const Case& group : side.cases) {
      const Result* run = median_run(group);
      if (run == nullptr) continue;
      for (const Finding& finding : findings_of(*run)) {
        const Example example{
            fmt::format("{}{}: {}", side.name, side.cases.size() > 1 ? ", " + group.name : "",
                        describe_finding(finding, *run)),
            finding, share_of(finding, *run)};
        table.add({machine_cell(report.sides, side), group.name, finding.cause,
                   ranges_of(finding.ranks), number(finding.cost_ms), percent(example.share),
                   rates.cell(group, reachable_rate(group, finding))});
        if (has_cause(finding, kComputeCause)) continue;
        if (has_cause(finding, kPythonLoaderCause)) python_would_wait = true;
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
          "The cause compute means that nothing costly holds the training back. Findings are from "
          "the median run. A report on one result gives all of its evidence."},
      table};
  if (python_would_wait) {
    blocks.emplace_back(Paragraph{
        "The cause python_loader cost these runs nothing, and is no fault of a machine. It says "
        "that PyTorch's DataLoader could not feed the same training there."});
  }
  for (const Example& example : examples) add_in_full(blocks, example.title, example.finding);
  return blocks;
}

}  // namespace ddpbench
