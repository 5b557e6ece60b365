#include "report/run/machine_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/document/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::string gib(const Figure& mib) { return mib ? quantity(*mib / 1024, "GiB") : kUnknown; }

std::string link(const std::optional<int>& generation, const std::optional<int>& width) {
  if (!generation && !width) return kUnknown;
  return fmt::format("Gen{} x{}", whole(generation), whole(width));
}

std::string storage(const HostInfo& host) {
  if (!host.data_storage) return kUnknown;
  std::string text = host.data_storage->file_system.value_or("unknown file system");
  if (const auto rotates = host.data_storage->rotational) {
    text += *rotates ? ", rotating disk" : ", non-rotating disk";
  }
  return text;
}

std::string peers(const std::optional<std::vector<int>>& gpus) {
  if (!gpus) return kUnknown;
  return gpus->empty() ? "none" : ranges_of(*gpus);
}

Facts host_facts(const HostInfo& host) {
  std::vector<std::string> nccl;
  nccl.reserve(host.nccl_settings.size());
  for (const auto& [name, value] : host.nccl_settings) nccl.push_back(name + "=" + value);
  Facts facts;
  facts.add("System", host.os.value_or(kUnknown));
  facts.add("CPU", host.cpu_model.value_or(kUnknown));
  facts.add("CPU cores", whole(host.cpu_cores));
  facts.add("CPU threads", whole(host.cpu_threads));
  facts.add("NUMA nodes", whole(host.numa_nodes));
  facts.add("RAM", gib(host.ram_mib));
  facts.add("Free /dev/shm", gib(host.shm_free_mib));
  facts.add("Data storage", storage(host));
  facts.add("GPUs", std::to_string(host.gpus.size()));
  facts.add("GPU driver", host.driver.value_or(kUnknown));
  // Only a host that ddpbench inspected, and so knows the system of, is known to have none.
  facts.add("NCCL settings", !nccl.empty() ? join(nccl, " ") : host.os ? "none" : kUnknown);
  return facts;
}

void add_gpus(Document& document, const HostInfo& host) {
  Table models{{{"GPU"},
                text_column("name"),
                {"capability"},
                {"memory (MiB)"},
                {"power limit (W)"},
                {"default limit (W)"},
                {"max SM clock (MHz)"},
                {"max memory clock (MHz)"}}};
  Table links{{{"GPU"},
               text_column("PCI bus"),
               text_column("PCIe now"),
               text_column("PCIe max"),
               {"NVLinks"},
               text_column("NVLink to"),
               text_column("peer access"),
               {"NUMA node"}}};
  for (const GpuInfo& gpu : host.gpus) {
    const std::string index = std::to_string(models.rows.size());
    models.add({index, gpu.name, gpu.capability.value_or(kUnknown), fixed(gpu.memory_mib, 0),
                fixed(gpu.power_limit_w, 0), fixed(gpu.default_power_limit_w, 0),
                fixed(gpu.max_sm_clock_mhz, 0), fixed(gpu.max_memory_clock_mhz, 0)});
    links.add({index, gpu.pci_bus_id.value_or(kUnknown), link(gpu.pcie_generation, gpu.pcie_width),
               link(gpu.max_pcie_generation, gpu.max_pcie_width), whole(gpu.nvlinks),
               peers(gpu.nvlink_peers), peers(gpu.peer_access), whole(gpu.numa_node)});
  }
  document.add(std::move(models));
  links.drop_unknown_columns();
  if (links.columns.size() > 1) document.add(std::move(links));
}

Table rank_table(const HostInfo& host) {
  Table table{{{"rank"},
               text_column("CPU affinity"),
               {"cores in affinity"},
               {"quota (cores)"},
               {"usable cores"}}};
  for (const RankCpus& rank : host.ranks) {
    table.add({std::to_string(rank.rank), rank.affinity, std::to_string(rank.affinity_cores),
               fixed(rank.quota_cores, 1), fixed(rank.usable_cores, 1)});
  }
  return table;
}

Facts software_facts(const Software& software) {
  Facts facts;
  for (const auto& [name, version] : software) facts.add(name, version.value_or(kUnknown));
  return facts;
}

/// Collects the distinct values of each property, in the order first seen.
class Properties {
 public:
  void add(const std::string& name, const std::string& value) {
    auto found = std::find_if(items_.begin(), items_.end(),
                              [&](const auto& item) { return item.first == name; });
    if (found == items_.end()) found = items_.insert(found, {name, {}});
    auto& values = found->second;
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
  }
  void add(const Facts& facts) {
    for (const auto& [name, value] : facts.items) add(name, value);
  }
  Facts facts() const {
    Facts facts;
    for (const auto& [name, values] : items_) facts.add(name, listed(values, 3));
    return facts;
  }

 private:
  std::vector<std::pair<std::string, std::vector<std::string>>> items_;
};

void add_machine(Properties& properties, const Machine& machine, const Software& software) {
  if (!machine.hosts.empty()) properties.add("Hosts", std::to_string(machine.hosts.size()));
  for (const HostInfo& host : machine.hosts) {
    for (const GpuInfo& gpu : host.gpus) {
      properties.add("GPU", gpu.name);
      properties.add("GPU memory", gib(gpu.memory_mib));
      properties.add("Power limit", quantity(gpu.power_limit_w, "W"));
      properties.add("Max SM clock", quantity(gpu.max_sm_clock_mhz, "MHz"));
      properties.add("PCIe, at most", link(gpu.max_pcie_generation, gpu.max_pcie_width));
      properties.add("NVLinks per GPU", whole(gpu.nvlinks));
    }
    properties.add(host_facts(host));
    for (const RankCpus& rank : host.ranks) {
      properties.add("Usable cores per rank", fixed(rank.usable_cores, 1));
    }
  }
  properties.add(software_facts(software));
}

}  // namespace

std::string render_machine_text(const Machine& machine, const Software& software,
                                const std::vector<std::string>& warnings) {
  Document document;
  for (const HostInfo& host : machine.hosts) {
    document.add(Heading{"Host " + host.name});
    document.add(host_facts(host));
    add_gpus(document, host);
    document.add(rank_table(host));
  }
  document.add_section({"Software"}, {software_facts(software)});
  document.add_section({"Warnings"}, {Sentences{warnings, Tone::warning}});
  return to_plain_text(document);
}

Facts machine_summary(const std::vector<const Result*>& runs) {
  Properties properties;
  for (const Result* run : runs) add_machine(properties, run->machine, run->software);
  return properties.facts();
}

}  // namespace ddpbench
