#include "report/compare/comparison_tables.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks efficiency_body(const Report& report, bool /*with_charts*/) {
  const RateLabels rates(report.sides);
  const char* epoch =
      rates.mixed() || rates.unit() == "images" ? " An epoch is 1,281,167 images." : "";
  return {Paragraph{std::string("The peak is the datasheet's dense rate in the effective "
                                "precision. Energy counts the GPUs alone.") +
                    epoch},
          efficiency_table(report)};
}

Blocks published_rates_body(const Report& report, bool /*with_charts*/) {
  return published_blocks(report);
}

}  // namespace

const ReportSection kEfficiencySection = {
    .title = "Efficiency and cost", .applies = has_several_results, .blocks = efficiency_body};

const ReportSection kPublishedRatesSection = {
    .title = "Published rates", .applies = has_several_results, .blocks = published_rates_body};

}  // namespace ddpbench
