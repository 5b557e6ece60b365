#include <algorithm>

#include "report/probes/hardware_text.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks hardware_test_body(const Result& result) {
  Blocks blocks = hardware_blocks({{"measured", &result}});
  blocks.emplace_back(device_rate_table(result));
  return blocks;
}

Blocks hardware_of_each_machine_body(const Report& report, bool /*with_charts*/) {
  constexpr std::size_t kMachinesSideBySide = 3;
  std::vector<std::pair<std::string, const Result*>> machines;
  for (const Side& side : report.sides) {
    if (const Result* run = run_with_rates(side)) machines.emplace_back(side.name, run);
  }
  Blocks blocks;
  for (auto first = machines.begin(); first != machines.end();) {
    const auto end = first + std::min<std::ptrdiff_t>(kMachinesSideBySide, machines.end() - first);
    const Blocks some = hardware_blocks({first, end});
    blocks.insert(blocks.end(), some.begin() + (blocks.empty() ? 0 : 1), some.end());
    first = end;
  }
  return blocks;
}

bool needs_hardware_of_each_machine(const Report& report) {
  return has_several_results(report) || !is_hardware_test(only_result(report));
}

}  // namespace

const ResultSection kHardwareTestSection = {.title = "Speed of the hardware",
                                            .applies = is_hardware_test,
                                            .blocks = hardware_test_body,
                                            .topic = Topic::probe};

const ReportSection kHardwareOfEachMachineSection = {.title = "Speed of the hardware",
                                                     .applies = needs_hardware_of_each_machine,
                                                     .blocks = hardware_of_each_machine_body};

}  // namespace ddpbench
