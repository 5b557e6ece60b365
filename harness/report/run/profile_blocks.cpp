#include "report/run/profile_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/findings/run_facts.hpp"
#include "report/document/wording.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kShownLayers = 10;
constexpr std::size_t kShownKernels = 5;
constexpr std::size_t kComparedKernels = 3;
constexpr std::size_t kNameLength = 72;

template <class Item>
std::span<const Item> first(const std::vector<Item>& items, std::size_t most) {
  return {items.data(), std::min(items.size(), most)};
}

std::string count(const Figure& per_step) {
  if (!per_step) return kUnknown;
  const bool is_whole = std::abs(*per_step - std::round(*per_step)) < 0.05;
  return fixed(per_step, is_whole ? 0 : 1);
}

Table totals_table(const char* title) {
  return {{text_column(title),
           {"launches"},
           {"kernel time (ms)"},
           {"on tensor cores"},
           {"layout (ms)"},
           {"collectives (ms)"},
           {"gaps (ms)"},
           {"host syncs"}}};
}

void add_totals(Table& table, const std::string& name, const KernelTotals& totals) {
  const double own_ms = totals.kernel_ms - totals.communication_ms.value_or(0);
  const bool has_share = totals.tensor_core_ms && own_ms > 1e-6;
  table.add({name, count(totals.kernels), number(totals.kernel_ms),
             has_share ? percent(*totals.tensor_core_ms / own_ms) : kUnknown,
             number(totals.layout_ms), number(totals.communication_ms), number(totals.gap_ms),
             count(totals.host_syncs)});
}

std::string explain_profile(const Result& result, const RankProfile& shown) {
  const Profile& profile = *result.profile;
  std::string text =
      fmt::format("Per step, from {} on rank {}{}. ",
                  counted(static_cast<std::size_t>(profile.steps),
                          is_own_run(result) ? "extra step" : "profiled step"),
                  profile.rank, profile.ranks.size() > 1 ? ", which computed longest" : "");
  if (!result.traced) {
    text +=
        fmt::format("Under the profiler a step took {}, against {} measured. ",
                    in_ms(shown.step_ms), in_ms(result.summary.value_or(Summary{}).step_ms.mean));
  }
  text += shown.totals.gap_ms ? "What the profiler adds widens the gaps. Tensor cores and layout "
                                "conversions are told by the kernels' names."
                              : "No GPU was recorded, so operators stand in for kernels.";
  if (is_own_run(result)) text += fmt::format(" The result's {} is for Perfetto.", kTraceFile);
  if (result.tuned_parts) text += " The tuned engine replays one graph, without phases or layers.";
  return text;
}

std::vector<Block> overview(const Result& result) {
  const Profile& profile = *result.profile;
  Table phases = totals_table("phase");
  Table ranks = totals_table("rank");
  for (const PhaseProfile& phase : profile.phases) add_totals(phases, phase.name, phase.totals);
  RankProfile shown;
  for (const RankProfile& rank : profile.ranks) {
    if (rank.rank == profile.rank) shown = rank;
    if (profile.ranks.size() > 1) add_totals(ranks, std::to_string(rank.rank), rank.totals);
  }
  add_totals(phases, "step", shown.totals);
  return {Paragraph{explain_profile(result, shown)}, phases, ranks};
}

Table kernel_table(const Profile& profile) {
  Table table{{text_column("phase"), text_column("kernel"), text_column("kind"), {"calls"}, {"ms"}},
              {},
              true};
  const std::size_t each = profile.layers.empty() ? 2 * kShownKernels : kShownKernels;
  for (const PhaseProfile& phase : profile.phases) {
    for (const KernelTime& kernel : first(phase.top_kernels, each)) {
      table.add({phase.name, shortened(kernel.name, kNameLength), kernel.kind.value_or(kUnknown),
                 count(kernel.calls), number(kernel.ms)});
    }
  }
  return table;
}

Table layer_table(const Profile& profile) {
  Table table{
      {text_column("layer"), {"forward (ms)"}, {"backward (ms)"}, text_column("longest kernel")}};
  for (const LayerProfile& layer : first(profile.layers, kShownLayers)) {
    table.add(
        {layer.name, number(layer.forward_ms), number(layer.backward_ms),
         layer.top_kernels.empty() ? kUnknown : shortened(layer.top_kernels[0].name, kNameLength)});
  }
  return table;
}

Table sync_table(const Profile& profile) {
  Table table{{text_column("phase"), text_column("in"), {"calls"}, {"host waited (ms)"}}};
  for (const HostSync& sync : profile.host_syncs) {
    table.add({sync.phase, sync.caller, count(sync.calls), number(sync.ms)});
  }
  return table;
}

std::string ms_in(const LayerProfile& layer, const std::string& kernel) {
  for (const KernelTime& each : layer.top_kernels) {
    if (each.name == kernel) return number(each.ms);
  }
  return kUnknown;
}

}  // namespace

Blocks profile_blocks(const Result& result) {
  Document document;
  document.add_section({"Profile"}, overview(result));
  document.add_section({"Longest kernels"}, {kernel_table(*result.profile)});
  document.add_section({"Longest layers"}, {layer_table(*result.profile)});
  document.add_section({"Host synchronisations"}, {sync_table(*result.profile)});
  return document.blocks;
}

std::vector<Block> slower_layer_blocks(const std::vector<SlowerLayer>& layers) {
  if (layers.empty()) return {Sentences{{"No layer takes over 5% longer."}}};
  Table totals{{text_column("layer"), {"baseline (ms)"}, {"other (ms)"}, {"added (ms)"}}};
  Table kernels{
      {text_column("layer"), text_column("kernel"), {"baseline (ms)"}, {"other (ms)"}}, {}, true};
  for (const SlowerLayer& layer : first(layers, kShownLayers)) {
    totals.add({layer.other->name, number(layer.baseline->ms()), number(layer.other->ms()),
                number(layer.added_ms())});
    if (totals.rows.size() > kShownKernels) continue;
    std::vector<std::string> names;
    for (const LayerProfile* side : {layer.other, layer.baseline}) {
      for (const KernelTime& kernel : first(side->top_kernels, kComparedKernels)) {
        if (std::find(names.begin(), names.end(), kernel.name) != names.end()) continue;
        names.push_back(kernel.name);
        kernels.add({layer.other->name, shortened(kernel.name, kNameLength),
                     ms_in(*layer.baseline, kernel.name), ms_in(*layer.other, kernel.name)});
      }
    }
  }
  return {Paragraph{fmt::format(
              "Over 5% slower: {}. Kernel time per step, forward and backward, from a few steps of "
              "each first repeat, so a small difference may be chance. A dash means that a kernel "
              "is not among the layer's five longest.",
              counted(layers.size(), "layer"))},
          totals, kernels};
}

}  // namespace ddpbench
