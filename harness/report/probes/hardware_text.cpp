#include "report/probes/hardware_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/compare/configuration.hpp"
#include "report/document/wording.hpp"
#include "results/schema/caveats.hpp"
#include "results/schema/rates.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::array<std::pair<RateKind, const char*>, 9> kShownRates = {
    {{RateKind::matrix, "fp16"},
     {RateKind::matrix, "bf16"},
     {RateKind::matrix, "tf32"},
     {RateKind::matrix, "fp32"},
     {RateKind::memory, ""},
     {RateKind::launch, ""},
     {RateKind::copy, ""},
     {RateKind::decode, ""},
     {RateKind::allreduce, ""}}};

const char* rate_unit_of(RateKind kind) {
  constexpr std::array kUnits = {"TFLOP/s", "GB/s", "us", "GB/s", "images/s", "GB/s"};
  return kUnits.at(static_cast<std::size_t>(kind));
}

std::string share_of_nominal(const HardwareRate& rate) {
  return fmt::format("{} of the {} {}", percent(rate.value / rate.nominal.value_or(1)),
                     rate.kind == RateKind::copy ? "PCIe link's" : "datasheet's",
                     number(rate.nominal));
}

std::string why_rate_is_low(const HardwareRate& rate) {
  return fmt::format(
      "its {} is {}, {}", rate_name(rate.kind, rate.precision), rate_figure(rate.kind, rate.value),
      rate.far_below_nominal() ? "only " + share_of_nominal(rate)
                               : "against " + number(rate.peers) + " on the other GPUs");
}

}  // namespace

std::string rate_name(RateKind kind, const std::string& precision) {
  constexpr std::array kNames = {"matrix rate",
                                 "memory bandwidth",
                                 "launch latency",
                                 "copy rate from the host",
                                 "JPEG decode rate per host",
                                 "all-reduce bus bandwidth within a host"};
  return (precision.empty() ? "" : precision + " ") + kNames.at(static_cast<std::size_t>(kind));
}

std::string rate_figure(RateKind kind, double value) { return quantity(value, rate_unit_of(kind)); }

std::vector<std::string> slow_hardware_sentences(const Result& result) {
  constexpr std::size_t kMostGpus = 3;
  const std::vector<HardwareRate> rates = hardware_rates(result);
  std::map<int, std::map<RateKind, const HardwareRate*>> slow;
  for (const HardwareRate& rate : rates) {
    if (rate.far_below_nominal() || rate.far_below_peers())
      slow[rate.rank.value_or(0)].try_emplace(rate.kind, &rate);
  }
  std::vector<std::string> lines;
  std::vector<int> more;
  for (const auto& [rank, by_kind] : slow) {
    if (lines.size() == kMostGpus) {
      more.push_back(rank);
      continue;
    }
    std::vector<std::string> reasons;
    for (const auto& entry : by_kind) reasons.push_back(why_rate_is_low(*entry.second));
    const HardwareRate& first = *by_kind.begin()->second;
    lines.push_back(fmt::format(
        "The GPU of rank {} on {} is slow: {}. {}", rank, first.host, join(reasons, "; "),
        first.kind == RateKind::copy ? "Check the width and generation of its PCIe link."
                                     : "Check its power limit and cooling, and that no other job "
                                       "uses it."));
  }
  if (!more.empty()) lines.push_back("These ranks have a slow GPU too: " + ranges_of(more) + ".");
  return lines;
}

std::vector<std::string> hardware_conclusions(const Result& result) {
  if (auto slow = slow_hardware_sentences(result); !slow.empty()) return slow;
  const auto gpu = gpu_of(result);
  if (!gpu) return {"No GPU was used, so there is no datasheet to set these rates against."};
  if (has_caveat(result, "shared_gpu")) return {"The ranks shared a GPU, so no rate is its own."};
  const std::vector<HardwareRate> rates = hardware_rates(result);
  const auto is_judged = [&](RateKind kind) {
    return std::ranges::all_of(result.ranks, [&](const RankResult& rank) {
      return std::ranges::any_of(rates, [&](const HardwareRate& rate) {
        return rate.rank == rank.rank && rate.kind == kind && rate.nominal;
      });
    });
  };
  const auto matrix = slowest_rate(rates, RateKind::matrix, "fp16");
  const auto memory = slowest_rate(rates, RateKind::memory);
  if (!matrix || !memory || !is_judged(RateKind::matrix) || !is_judged(RateKind::memory)) {
    return {fmt::format("ddpbench cannot say whether the {} is normal: {}.", *gpu,
                        memory && !memory->nominal
                            ? "it has no datasheet for that model"
                            : "a rate is missing, as happens if another job fills its memory")};
  }
  const bool one = result.ranks.size() == 1;
  return {fmt::format(
      "{} normal. {} fp16 matrix rate is {}, which is {}. {} memory bandwidth is {}, which is {}.",
      one ? "The " + *gpu + " looks" : fmt::format("All {} GPUs look", result.ranks.size()),
      one ? "Its" : "The lowest", rate_figure(matrix->kind, matrix->value),
      share_of_nominal(*matrix), one ? "Its" : "The lowest",
      rate_figure(memory->kind, memory->value), share_of_nominal(*memory))};
}

std::string describe_rate_ratios(const Result& baseline, const Result& other) {
  const std::vector<HardwareRate> before = hardware_rates(baseline);
  const std::vector<HardwareRate> after = hardware_rates(other);
  std::vector<std::string> items;
  for (const auto& [kind, precision] : kShownRates) {
    const auto a = slowest_rate(before, kind, precision);
    const auto b = slowest_rate(after, kind, precision);
    if (!a || !b || (kind == RateKind::matrix && !items.empty())) continue;
    items.push_back(times(b->value / a->value) + " the " + rate_name(kind, precision));
  }
  return items.empty() ? "no rate to compare" : listed(items);
}

Blocks hardware_blocks(const std::vector<std::pair<std::string, const Result*>>& machines) {
  Table table{{text_column("rate")}};
  std::vector<std::vector<HardwareRate>> all;
  for (const auto& [name, result] : machines) {
    table.columns.insert(table.columns.end(), {{name}, {"datasheet"}, {"share"}});
    all.push_back(hardware_rates(*result));
  }
  for (const auto& [kind, precision] : kShownRates) {
    std::vector<std::string> cells = {
        fmt::format("{} ({})", rate_name(kind, precision), rate_unit_of(kind))};
    bool known = false;
    bool low = false;
    for (const std::vector<HardwareRate>& rates : all) {
      const auto rate = slowest_rate(rates, kind, precision);
      const Figure nominal = rate ? rate->nominal : std::nullopt;
      known = known || rate;
      low = low || (rate && rate->far_below_nominal());
      cells.insert(cells.end(), {rate ? number(rate->value) : kUnknown, number(nominal),
                                 rate && nominal ? percent(rate->value / *nominal) : kUnknown});
    }
    if (known) table.add(std::move(cells), low);
  }
  return {
      Paragraph{"Each figure is that of the slowest rank or host. No GPU reaches its datasheet. "
                "For the copy, the datasheet is that of the PCIe link."},
      table};
}

Table device_rate_table(const Result& result) {
  if (!result.rates || result.rates->devices.size() < 2) return {};
  Table table{{{"rank"}}};
  std::map<int, std::vector<HardwareRate>> by_rank;
  for (const HardwareRate& rate : hardware_rates(result)) {
    if (rate.rank) by_rank[*rate.rank].push_back(rate);
  }
  for (const auto& [kind, precision] : kShownRates) {
    const std::string name = kind == RateKind::matrix ? precision : rate_name(kind);
    table.columns.push_back({fmt::format("{} ({})", name, rate_unit_of(kind))});
  }
  for (const auto& [rank, rates] : by_rank) {
    std::vector<std::string> cells = {std::to_string(rank)};
    for (const auto& [kind, precision] : kShownRates) {
      const auto rate = slowest_rate(rates, kind, precision);
      cells.push_back(rate ? number(rate->value) : kUnknown);
    }
    table.add(std::move(cells));
  }
  return table;
}

}  // namespace ddpbench
