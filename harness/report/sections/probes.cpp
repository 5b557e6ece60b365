#include "report/compare/charts.hpp"
#include "report/compare/probe_comparison.hpp"
#include "report/probes/probe_parts.hpp"
#include "report/probes/topology_blocks.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks with_headings(const std::vector<ProbeSection>& sections) {
  Document all;
  for (const ProbeSection& section : sections) all.add_section({section.title}, section.body);
  return all.blocks;
}

Blocks links_body(const Result& result) { return with_headings(link_sections(result)); }

Blocks link_details_body(const Result& result) { return with_headings(link_details(result)); }

Blocks loader_speed_body(const Result& result) {
  return with_headings({loader_section(result.loader_study.value())});
}

Blocks prediction_body(const Result& result) {
  return with_headings({prediction_section(result.prediction.value())});
}

Blocks collectives_body(const Report& report, bool /*with_charts*/) {
  return {collective_chart(report)};
}

Blocks topology_body(const Result& result) { return topology_blocks(result.machine); }

Blocks probe_ratios_body(const Report& report, bool /*with_charts*/) {
  return probe_ratio_blocks(report);
}

Blocks host_pairs_body(const Report& report, bool /*with_charts*/) {
  return {host_pair_table(host_pairs_of(report))};
}

}  // namespace

const ResultSection kTopologySection = {
    .title = "GPU topology", .blocks = topology_body, .topic = Topic::probe};

const ReportSection kProbeRatiosSection = {.applies = has_several_results,
                                           .blocks = probe_ratios_body};

const ReportSection kHostPairsSection = {
    .title = "Pairs of hosts", .applies = has_several_results, .blocks = host_pairs_body};

const ResultSection kLinksSection = {
    .applies = [](const Result& result) { return result.collectives.has_value(); },
    .blocks = links_body,
    .topic = Topic::probe};

const ResultSection kLinkDetailsSection = {
    .applies = [](const Result& result) { return result.collectives.has_value(); },
    .blocks = link_details_body};

const ResultSection kLoaderSpeedSection = {
    .applies = [](const Result& result) { return result.loader_study.has_value(); },
    .blocks = loader_speed_body,
    .topic = Topic::probe};

const ResultSection kPredictionSection = {
    .applies = [](const Result& result) { return result.prediction.has_value(); },
    .blocks = prediction_body,
    .topic = Topic::probe};

const ReportSection kCollectivesSection = {.title = "Collectives by message size",
                                           .applies = has_several_results,
                                           .blocks = collectives_body};

}  // namespace ddpbench
