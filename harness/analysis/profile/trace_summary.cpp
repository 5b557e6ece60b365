#include <algorithm>
#include <map>
#include <stdexcept>
#include <string_view>
#include <unordered_map>

#include "analysis/profile/kernel_names.hpp"
#include "analysis/profile/profiles.hpp"

namespace ddpbench {
namespace {

using Kind = TraceEvent::Kind;
using Kernels = std::map<std::string, KernelTime>;
using LayerBySequence = std::unordered_map<std::int64_t, std::string_view>;

constexpr std::size_t kKernelsPerPhase = 10;
constexpr std::size_t kKernelsPerLayer = 5;
constexpr std::string_view kBackwardNode = "autograd::engine::evaluate_function";

/// Where a range or an operator lies.
struct Place {
  const TraceEvent* event = nullptr;
  std::string_view phase = "other";
  std::string_view layer;
  std::string_view outermost_op;
  bool backward = false;
  bool converts_layout = false;
  std::int64_t own_ns = 0;  ///< Without what is nested in it.
};

Place place_within(Place place, const TraceEvent& event, LayerBySequence& layer_by_sequence) {
  place.event = &event;
  place.own_ns = event.end_ns - event.begin_ns;
  if (event.kind == Kind::phase) place.phase = event.name;
  if (event.kind == Kind::layer) place.layer = event.name;
  if (event.kind != Kind::op) return place;
  if (place.outermost_op.empty()) place.outermost_op = event.name;
  if (event.name == "aten::contiguous") place.converts_layout = true;
  if (event.name.starts_with(kBackwardNode)) {
    place.backward = true;
    place.layer = layer_by_sequence[event.sequence];
  }
  if (place.backward) return place;
  if (!event.module.empty()) place.layer = event.module;
  // Operators share a number until one of them makes a backward node, so that is the last.
  if (event.sequence >= 0) layer_by_sequence[event.sequence] = place.layer;
  return place;
}

/// Of everything within a step, in order.
std::vector<Place> find_places(const std::vector<TraceEvent>& events) {
  std::vector<Place> places;
  std::vector<std::size_t> open;
  LayerBySequence layer_by_sequence;
  places.reserve(events.size());
  for (const TraceEvent& event : events) {
    if (!event.nests() || (!places.empty() && event.lane != places[0].event->lane)) continue;
    while (!open.empty() && places[open.back()].event->end_ns <= event.begin_ns) open.pop_back();
    if (open.empty() && event.kind != Kind::step) continue;
    if (!open.empty()) places[open.back()].own_ns -= event.end_ns - event.begin_ns;
    places.push_back(
        place_within(open.empty() ? Place{} : places[open.back()], event, layer_by_sequence));
    open.push_back(places.size() - 1);
  }
  return places;
}

std::vector<KernelTime> longest(const Kernels& kernels, std::size_t most) {
  std::vector<KernelTime> all;
  all.reserve(kernels.size());
  for (const auto& entry : kernels) all.push_back(entry.second);
  std::stable_sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.ms > b.ms; });
  all.resize(std::min(all.size(), most));
  return all;
}

void add_to(Figure& sum, double value) { sum = sum.value_or(0) + value; }

class Summariser {
 public:
  Summariser(const std::vector<TraceEvent>& events, bool on_gpu) : places_(find_places(events)) {
    if (places_.empty()) throw std::runtime_error("the profiler recorded no step");
    if (on_gpu) nothing_ = {0, 0, 0, 0, 0, 0, 0};
    totals_ = nothing_;
    for (const TraceEvent& event : events) {
      if (!event.nests() && event.caller != 0) by_id_[event.caller] = nullptr;
    }
    for (const Place& place : places_) {
      const TraceEvent& event = *place.event;
      if (const auto caller = by_id_.find(event.id); caller != by_id_.end())
        caller->second = &place;
      end_ns_ = std::max(end_ns_, event.end_ns);
      if (event.kind == Kind::step) ++steps_;
      if (event.kind == Kind::phase) phase(event.name);
      if (event.kind == Kind::phase && event.name == "data") data_waits_.push_back(&event);
    }
    if (on_gpu) {
      for (const TraceEvent& event : events) book_gpu_event(event);
    } else {
      for (const Place& place : places_) book_operator(place);
    }
  }

  Profile profile(int rank) {
    Profile profile{.steps = steps_, .rank = rank};
    profile.ranks = {{rank, per_step_ms(end_ns_ - places_[0].event->begin_ns), totals_}};
    for (PhaseProfile& each : phases_) {
      each.top_kernels = longest(phase_kernels_[each.name], kKernelsPerPhase);
    }
    profile.phases = phases_;
    for (auto& [name, layer] : layers_) {
      layer.name = std::string(name);
      layer.top_kernels = longest(layer_kernels_[name], kKernelsPerLayer);
      profile.layers.push_back(layer);
    }
    std::stable_sort(profile.layers.begin(), profile.layers.end(),
                     [](auto& a, auto& b) { return a.ms() > b.ms(); });
    for (const auto& entry : syncs_) profile.host_syncs.push_back(entry.second);
    return profile;
  }

 private:
  double once() const { return 1 / static_cast<double>(steps_); }
  double per_step_ms(std::int64_t ns) const { return static_cast<double>(ns) / 1e6 * once(); }

  KernelTotals& phase(std::string_view name) {
    const auto found = std::find_if(phases_.begin(), phases_.end(),
                                    [&](const PhaseProfile& each) { return each.name == name; });
    if (found != phases_.end()) return found->totals;
    phases_.push_back({.name = std::string(name), .totals = nothing_});
    return phases_.back().totals;
  }

  void count(std::string_view phase_name, Figure KernelTotals::*member, double value) {
    add_to(phase(phase_name).*member, value);
    add_to(totals_.*member, value);
  }

  void book(const Place& place, const KernelTime& kernel) {
    const auto list_in = [&](Kernels& kernels) {
      const auto [entry, is_new] = kernels.try_emplace(kernel.name, kernel);
      if (is_new) return;
      entry->second.calls += kernel.calls;
      entry->second.ms += kernel.ms;
    };
    for (KernelTotals* totals : {&phase(place.phase), &totals_}) {
      totals->kernels += kernel.calls;
      totals->kernel_ms += kernel.ms;
    }
    list_in(phase_kernels_[place.phase]);
    if (kernel.kind == "tensor_core") count(place.phase, &KernelTotals::tensor_core_ms, kernel.ms);
    if (kernel.kind == "layout") count(place.phase, &KernelTotals::layout_ms, kernel.ms);
    if (kernel.kind == "communication") {
      count(place.phase, &KernelTotals::communication_ms, kernel.ms);
    }
    if (place.layer.empty()) return;
    LayerProfile& layer = layers_[place.layer];
    if (place.backward) {
      add_to(layer.backward_ms, kernel.ms);
    } else {
      layer.forward_ms += kernel.ms;
    }
    list_in(layer_kernels_[place.layer]);
  }

  void book_operator(const Place& place) {
    // What a backward node's wrapper spends itself is autograd's work, or a wait for other ranks.
    if (place.event->kind != Kind::op || place.event->name.starts_with(kBackwardNode)) return;
    book(place, one_call(*place.event, per_step_ms(place.own_ns)));
  }

  /// A long trace has few names, and judging one is slow.
  KernelTime one_call(const TraceEvent& event, double ms) {
    const auto [known, is_new] = by_full_name_.try_emplace(event.name);
    if (is_new) known->second.name = short_kernel_name(event.name);
    if (is_new && event.kind == Kind::kernel) known->second.kind = kernel_kind(event.name);
    if (event.kind == Kind::memory) known->second.kind = "memory";
    return {known->second.name, known->second.kind, once(), ms};
  }

  void book_gpu_event(const TraceEvent& event) {
    const auto found = by_id_.find(event.caller);
    if (event.nests() || found == by_id_.end() || found->second == nullptr) return;
    const Place& place = *found->second;
    const double ms = per_step_ms(event.end_ns - event.begin_ns);
    if (!event.on_gpu()) {
      if (event.name.ends_with("Synchronize")) book_sync(place, ms);
      return;
    }
    KernelTime kernel = one_call(event, ms);
    if (place.converts_layout) kernel.kind = "layout";
    book(place, kernel);
    if (!busy_until_ns_ && !data_waits_.empty() && data_waits_[0]->end_ns <= event.begin_ns) {
      // The wait for the first batch has no kernel before it.
      book_gap(place, data_waits_[0]->begin_ns, data_waits_[0]->end_ns);
    } else if (busy_until_ns_ && event.begin_ns > *busy_until_ns_) {
      book_gap(place, *busy_until_ns_, event.begin_ns);
    }
    busy_until_ns_ = std::max(busy_until_ns_.value_or(0), event.end_ns);
    end_ns_ = std::max(end_ns_, event.end_ns);
  }

  /// It belongs to the kernel that ends it, except while the host was waiting for a batch.
  void book_gap(const Place& next, std::int64_t begin_ns, std::int64_t end_ns) {
    std::int64_t for_data_ns = 0;
    auto wait = std::ranges::upper_bound(data_waits_, begin_ns, {}, &TraceEvent::end_ns);
    for (; wait != data_waits_.end() && (*wait)->begin_ns < end_ns; ++wait) {
      for_data_ns += std::min(end_ns, (*wait)->end_ns) - std::max(begin_ns, (*wait)->begin_ns);
    }
    if (for_data_ns > 0) count("data", &KernelTotals::gap_ms, per_step_ms(for_data_ns));
    count(next.phase, &KernelTotals::gap_ms, per_step_ms(end_ns - begin_ns - for_data_ns));
  }

  void book_sync(const Place& place, double ms) {
    const std::string phase_name(place.phase);
    const std::string caller(place.outermost_op.empty() ? "no operator" : place.outermost_op);
    HostSync& sync = syncs_[{phase_name, caller}];
    sync = {phase_name, caller, sync.calls + once(), sync.ms + ms};
    count(place.phase, &KernelTotals::host_syncs, once());
  }

  std::vector<Place> places_;
  std::unordered_map<std::uint64_t, const Place*> by_id_;  ///< Only those that call CUDA.
  std::unordered_map<std::string_view, KernelTime> by_full_name_;
  std::vector<const TraceEvent*> data_waits_;
  std::int64_t steps_ = 0;
  std::int64_t end_ns_ = 0;
  std::optional<std::int64_t> busy_until_ns_;
  KernelTotals nothing_;
  KernelTotals totals_;
  std::vector<PhaseProfile> phases_;
  std::map<std::string_view, LayerProfile> layers_;
  std::map<std::string_view, Kernels> phase_kernels_;
  std::map<std::string_view, Kernels> layer_kernels_;
  std::map<std::pair<std::string, std::string>, HostSync> syncs_;
};

}  // namespace

Profile summarise_trace(const std::vector<TraceEvent>& events, int rank, bool on_gpu) {
  return Summariser(events, on_gpu).profile(rank);
}

}  // namespace ddpbench
