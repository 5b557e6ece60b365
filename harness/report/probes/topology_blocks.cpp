#include "report/probes/topology_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "machine/gpu_topology.hpp"
#include "report/document/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

const HostInfo* host_with_topology(const Machine& machine) {
  const auto found = std::ranges::find_if(
      machine.hosts, [](const HostInfo& host) { return !host.topology.empty(); });
  return found == machine.hosts.end() ? nullptr : &*found;
}

std::optional<int> numa_node_of(const HostInfo& host, std::size_t gpu) {
  return gpu < host.gpus.size() ? host.gpus[gpu].numa_node : std::nullopt;
}

std::string describe_gpu_paths(const HostInfo& host) {
  std::vector<std::string> paths;
  for (const auto& [path, count] : count_gpu_paths(host)) {
    paths.push_back(counted(static_cast<std::size_t>(count), path + " pair"));
  }
  return fmt::format("The topology has {}{}.", counted(host.topology.size(), "GPU"),
                     paths.empty() ? "" : ": " + listed(paths));
}

std::string describe_numa_nodes(const HostInfo& host) {
  std::map<int, std::vector<std::string>> nodes;
  for (std::size_t i = 0; i < host.topology.size(); ++i) {
    if (const auto node = numa_node_of(host, i)) nodes[*node].push_back(host.topology[i].device);
  }
  std::vector<std::string> sentences;
  for (const auto& [node, gpus] : nodes) {
    sentences.push_back(fmt::format("{} {} on NUMA node {}.", listed(gpus, 16),
                                    gpus.size() > 1    ? "are"
                                    : nodes.size() > 1 ? "is alone"
                                                       : "is",
                                    node));
  }
  return join(sentences, " ");
}

Table topology_table(const HostInfo& host) {
  // By length first, so that GPU10 follows GPU9.
  std::set<std::tuple<bool, std::size_t, std::string>> devices;
  const auto add = [&](const std::string& name) {
    devices.emplace(!name.starts_with("GPU"), name.size(), name);
  };
  for (const TopologyRow& row : host.topology) {
    add(row.device);
    for (const auto& link : row.links) add(link.first);
  }
  Table table{{text_column("from")}};
  for (const auto& device : devices) table.columns.push_back(text_column(std::get<2>(device)));
  table.columns.insert(table.columns.end(), {text_column("CPUs"), {"NUMA node"}});
  for (std::size_t i = 0; i < host.topology.size(); ++i) {
    const TopologyRow& row = host.topology[i];
    std::vector<std::string> cells = {row.device};
    for (const auto& device : devices) {
      const auto link = row.links.find(std::get<2>(device));
      cells.push_back(link == row.links.end() ? "X" : link->second);
    }
    cells.insert(cells.end(), {row.cpus.value_or(kUnknown), whole(numa_node_of(host, i))});
    table.add(std::move(cells));
  }
  return table;
}

}  // namespace

std::vector<std::string> describe_topology(const Machine& machine) {
  const HostInfo* host = host_with_topology(machine);
  if (host == nullptr) return {};
  std::vector<std::string> cards;
  for (const auto& [card, gpus] : gpus_near_cards(*host))
    cards.push_back(fmt::format("{} is near {}.", card, listed(gpus, 16)));
  std::vector<std::string> lines = {describe_gpu_paths(*host), join(cards, " "),
                                    describe_numa_nodes(*host)};
  std::erase(lines, "");
  return lines;
}

Blocks topology_blocks(const Machine& machine) {
  const HostInfo* host = host_with_topology(machine);
  if (host == nullptr) return {};
  return {
      Paragraph{"From the fastest path to the slowest: NV4 is 4 NVLinks, PIX one PCIe switch, PXB "
                "several, PHB a CPU's "
                "PCIe bridge, NODE several such bridges, and SYS the link between CPU sockets."},
      topology_table(*host), Sentences{describe_topology(machine)}};
}

}  // namespace ddpbench
