#include "machine/gpu_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/text.hpp"

namespace ddpbench {
namespace {

bool is_gpu_name(const std::string& device) { return device.starts_with("GPU"); }

std::vector<std::string> gpus_far_from_cards(const HostInfo& host) {
  std::vector<std::string> far;
  for (const TopologyRow& row : host.topology) {
    std::set<std::string> paths;
    for (const auto& [device, path] : row.links) {
      if (!is_gpu_name(device)) paths.insert(path);
    }
    if (paths == std::set<std::string>{"SYS"}) far.push_back(row.device);
  }
  return far;
}

}  // namespace

std::map<std::string, int> count_gpu_paths(const HostInfo& host) {
  std::map<std::string, int> counts;
  std::set<std::string> counted;
  for (const TopologyRow& row : host.topology) {
    counted.insert(row.device);
    for (const auto& [device, path] : row.links) {
      if (is_gpu_name(device) && !counted.contains(device)) ++counts[path];
    }
  }
  return counts;
}

std::map<std::string, std::vector<std::string>> gpus_near_cards(const HostInfo& host) {
  std::map<std::string, std::vector<std::string>> near;
  for (const TopologyRow& row : host.topology) {
    for (const auto& [device, path] : row.links) {
      if (!is_gpu_name(device) && (path == "PIX" || path == "PXB"))
        near[device].push_back(row.device);
    }
  }
  return near;
}

std::vector<std::string> topology_warnings(const HostInfo& host) {
  std::map<std::string, int> paths = count_gpu_paths(host);
  int pairs = 0;
  int nvlink_pairs = 0;
  for (const auto& [path, count] : paths) {
    pairs += count;
    nvlink_pairs += path.starts_with("NV") ? count : 0;
  }
  std::vector<std::string> warnings;
  if (paths["SYS"] > 0) {
    warnings.push_back(
        fmt::format("All-reduce may be slow, because {} of the {} GPU pairs are joined only "
                    "through the link between CPU sockets (SYS){}. "
                    "Keep a smaller job on the GPUs of one socket with CUDA_VISIBLE_DEVICES, and "
                    "measure the pairs with `ddpbench allreduce --pairs`.",
                    paths["SYS"], pairs, nvlink_pairs == 0 ? ", and none has NVLink" : ""));
  } else if (nvlink_pairs < pairs) {
    warnings.push_back(
        fmt::format("All-reduce may run at the speed of PCIe, because {} of the {} GPU pairs have "
                    "no NVLink. Measure them with `ddpbench allreduce --pairs`.",
                    pairs - nvlink_pairs, pairs));
  }
  if (const auto far = gpus_far_from_cards(host); !far.empty()) {
    warnings.push_back(
        fmt::format("Traffic to other hosts may be slow, because every network card is on another "
                    "CPU socket than {}. Add or move a card, so that each socket has one.",
                    join(far, ", ")));
  }
  return warnings;
}

}  // namespace ddpbench
