#include "report/compare/first_runs.hpp"
#include "report/run/profile_blocks.hpp"
#include "report/run/timer_blocks.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks slower_layers_body(const Report& report, bool /*with_charts*/) {
  Document all;
  for (const ProfiledPair& pair : profiled_pairs(report)) {
    all.add_section({"Layers that got slower in " + pair.title},
                    slower_layer_blocks(pair.slower_layers));
  }
  return all.blocks;
}

}  // namespace

const ResultSection kTimersSection = {
    .title = "Timers",
    .applies = [](const Result& result) { return result.timers != nullptr; },
    .blocks = timer_blocks};

const ResultSection kProfileSection = {
    .applies = [](const Result& result) { return result.profile != nullptr; },
    .blocks = profile_blocks};

const ReportSection kSlowerLayersSection = {.applies = has_several_results,
                                            .blocks = slower_layers_body};

}  // namespace ddpbench
