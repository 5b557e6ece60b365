#include "report/compare/comparison_tables.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {

const ReportSection kEfficiencySection = {
    .title = "Efficiency and cost",
    .applies = has_several_results,
    .blocks = [](const Report& report, bool) -> Blocks {
      return {Paragraph{"The peak is the datasheet's dense rate in the effective precision. Energy "
                        "counts the GPUs alone. An epoch is 1,281,167 images."},
              efficiency_table(report)};
    }};

const ReportSection kPublishedRatesSection = {
    .title = "Published rates",
    .applies = has_several_results,
    .blocks = [](const Report& report, bool) -> Blocks { return published_blocks(report); }};

}  // namespace ddpbench
