#include "importers/links/topology_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "importers/links/nccl_row.hpp"
#include "importers/logs/log_lines.hpp"
#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// Beyond this many, more matrices are left to the limit on a log's runs.
constexpr std::size_t kMostMatrices = kMostRuns + 1;

bool names_gpu(std::string_view word) {
  return word.starts_with("GPU") && parse_integer(word.substr(3));
}

/// Old drivers print SOC for SYS.
bool is_link(std::string_view word) {
  return is_one_of(word, {"X", "PIX", "PXB", "PHB", "NODE", "SYS", "SOC", "C2C"}) ||
         (word.starts_with("NV") && parse_integer(word.substr(2)));
}

/// A copy from a terminal loses the tab at which a row wrapped, as in "NODENODE".
RowWords with_links_apart(const RowWords& words) {
  RowWords apart;
  for (std::string_view word : words) {
    for (const std::size_t length : {4U, 3U}) {
      if (word.size() <= length || is_link(word) || !is_link(word.substr(0, length))) continue;
      apart.push_back(word.substr(0, length));
      word.remove_prefix(length);
      break;
    }
    apart.push_back(word);
  }
  return apart;
}

}  // namespace

void TopologyMatrixReader::read(std::string_view text) {
  if (!contains(text, "GPU")) return;
  RowWords words = with_links_apart(row_words(text));
  const auto first = std::ranges::find_if(words, [](std::string_view word) {
    const std::size_t at = word.find("GPU");
    return at != std::string_view::npos && names_gpu(word.substr(at));
  });
  words.erase(words.begin(), first);
  if (words.size() < 2) return;
  words[0].remove_prefix(words[0].find("GPU"));  // A launcher's tag may touch it.
  if (is_link(words[1])) return read_row(words);
  const auto cpu_column = std::ranges::find(words, "CPU");
  const bool is_header =
      words[0] == "GPU0" &&
      (words[1] == "GPU1" || (cpu_column != words.end() && contains(text, "Affinity")));
  if (!is_header) return;
  if (!matrices_.empty() && matrices_.back().host.topology.empty()) matrices_.pop_back();
  if (matrices_.size() >= kMostMatrices) return;
  matrices_.push_back({{words.begin(), cpu_column}, contains(text, "NUMA Affinity")});
}

void TopologyMatrixReader::read_row(const std::vector<std::string_view>& words) {
  if (matrices_.empty()) return;
  Matrix& matrix = matrices_.back();
  const std::size_t count = matrix.devices.size();
  const std::size_t own = matrix.host.topology.size();
  if (own >= count || words.size() <= count || words[0] != matrix.devices[own] ||
      words[own + 1] != "X")
    return;
  TopologyRow row{std::string(words[0])};
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_link(words[i + 1])) return;
    if (i != own) row.links[matrix.devices[i]] = words[i + 1] == "SOC" ? "SYS" : words[i + 1];
  }
  GpuInfo gpu{.name = "unknown"};
  if (count + 1 < words.size() && words[count + 1] != "N/A") row.cpus = words[count + 1];
  if (matrix.has_numa_column && count + 2 < words.size()) {
    if (const auto node = parse_integer(words[count + 2]); node >= 0 && node < 100000)
      gpu.numa_node = static_cast<int>(*node);
  }
  matrix.host.topology.push_back(std::move(row));
  matrix.host.gpus.push_back(std::move(gpu));
}

void TopologyMatrixReader::add_to(std::vector<Result>& results) const {
  std::vector<Result> own;
  for (const Matrix& matrix : matrices_) {
    if (matrix.host.topology.empty()) continue;
    Result& result =
        own.emplace_back(Result{.status = Status::complete, .source = Source::imported});
    result.imported = ImportedLog{.format = "nvidia_smi_topo"};
    result.machine.hosts = {matrix.host};
    const auto missing =
        std::ranges::count_if(matrix.devices, names_gpu) - std::ssize(matrix.host.topology);
    if (missing > 0)
      result.warnings.push_back(fmt::format(
          "The rows of the last {} GPUs of the topology are missing or could not be read.",
          missing));
  }
  const bool one_host = std::ranges::all_of(
      results, [](const Result& each) { return each.machine.hosts.size() <= 1; });
  if (own.empty()) return;
  if (results.empty() || own.size() > 1 || !one_host) {
    results.insert(results.end(), own.begin(), own.end());
    return;
  }
  const HostInfo& shown = own.front().machine.hosts.front();
  for (Result& result : results) {
    if (result.machine.hosts.empty()) result.machine.hosts.push_back(shown);
    result.machine.hosts.front().topology = shown.topology;
    result.warnings.insert(result.warnings.end(), own.front().warnings.begin(),
                           own.front().warnings.end());
  }
}

}  // namespace ddpbench
