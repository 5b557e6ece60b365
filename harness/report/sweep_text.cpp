#include "report/sweep_text.hpp"

#include "report/case_tables.hpp"
#include "report/engine_text.hpp"

namespace ddpbench {

std::string render_sweep_text(const std::vector<Result>& results,
                              const std::vector<SkippedCase>& skipped) {
  std::vector<const Result*> runs;
  runs.reserve(results.size());
  for (const Result& result : results) runs.push_back(&result);
  std::vector<Side> sides = {{.cases = group_repeats(runs), .skipped = skipped}};
  name_cases(sides);

  Document document{.title = results.empty() ? "" : results.front().label};
  document.add(throughput_table(sides));
  document.add_section({"Where this is not PyTorch's work", 3}, {engine_table(sides)});
  document.add_section({"Not measured", 3}, {unfinished_table(sides)});
  document.add(caveat_sentences(sides));
  return to_plain_text(document);
}

}  // namespace ddpbench
