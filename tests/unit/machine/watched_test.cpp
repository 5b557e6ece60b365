#include "results/schema/watched.hpp"

#include <gtest/gtest.h>

#include "importers/watched/host_files.hpp"
#include "importers/watched/watched_hosts.hpp"
#include "results/io/json.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

TEST(WatchedHosts, WarningsJudgeTheGpusThatTheRanksName) {
  const Scratch folder;
  HostInfo host{.name = "node"};
  host.gpus = {{.name = "A", .pci_bus_id = "0000:1A:00.0"},
               {.name = "A",
                .pci_bus_id = "0000:2B:00.0",
                .power_limit_w = 100,
                .default_power_limit_w = 300}};
  folder.write(inventory_file("", "node"), to_json_text(host));
  const auto warnings_for = [&](std::optional<std::string> bus_id) {
    Result result;
    result.watched = std::make_shared<WatchedJob>();
    describe_watched_hosts(result, folder.path(),
                           {{.host = "node", .gpu = "A", .pci_bus_id = std::move(bus_id)}});
    return result.warnings.size();
  };
  EXPECT_EQ(warnings_for("0000:1A:00.0"), 0U);
  EXPECT_EQ(warnings_for("0000:2B:00.0"), 1U);
  EXPECT_EQ(warnings_for(std::nullopt), 1U) << "an unknown GPU may be the faulty one";
}

}  // namespace
}  // namespace ddpbench
