#include "importers/traces/rank_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "analysis/profile/kernel_names.hpp"
#include "importers/traces/trace_json.hpp"
#include "ledger/interval_file.hpp"
#include "support/errors.hpp"
#include "support/size_limit.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace ddpbench {
namespace {

using Kind = TraceEvent::Kind;

constexpr std::int64_t kLongestEventNs = 100'000'000'000'000;  // Over a day.
constexpr std::size_t kLongestName = 400;
constexpr std::string_view kModulePrefix = "nn.Module: ";
/// A stream's lane is its GPU's index times this, plus its own number.
constexpr std::int64_t kLanesPerDevice = std::int64_t{1} << 32U;

/// PyTorch 1.9's names are capitalised. Those from `step` on are ddpbench's.
std::optional<Kind> kind_in_category(std::string_view category) {
  static const std::map<std::string_view, Kind> kinds = {{"cpu_op", Kind::op},
                                                         {"Operator", Kind::op},
                                                         {"user_annotation", Kind::op},
                                                         {"python_function", Kind::layer},
                                                         {"cuda_runtime", Kind::runtime},
                                                         {"cuda_driver", Kind::runtime},
                                                         {"Runtime", Kind::runtime},
                                                         {"kernel", Kind::kernel},
                                                         {"Kernel", Kind::kernel},
                                                         {"gpu_memcpy", Kind::memory},
                                                         {"gpu_memset", Kind::memory},
                                                         {"Memcpy", Kind::memory},
                                                         {"Memset", Kind::memory},
                                                         {"step", Kind::step},
                                                         {"phase", Kind::phase},
                                                         {"layer", Kind::layer},
                                                         {"operator", Kind::op},
                                                         {"cuda", Kind::runtime},
                                                         {"memory", Kind::memory}};
  const auto found = kinds.find(category);
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

/// Older versions give named ranges the category of operators.
bool is_mark(const TraceRecord& record) {
  return record.category == "user_annotation" ||
         (record.category != "operator" &&
          starts_with_any(record.name, {"ProfilerStep#", "Optimizer.", "enumerate(Data",
                                        "nccl:", "gloo:", "DistributedDataParallel."}));
}

/// Most calls to CUDA neither launch nor wait, and would only take memory.
bool is_bookkeeping(std::string_view call) {
  return starts_with_any(
      call, {"cudaEventQuery", "cudaEventRecord", "cudaStreamIs", "cudaStreamGet", "cudaStreamWait",
             "cudaDeviceGet", "cudaGet", "cudaFunc", "cudaOccupancy", "cudaPeek", "cudaPointer",
             "cudaThreadExchange"});
}

Figure bytes_per_element(std::string_view type) {
  if (starts_with_any(type, {"Byte", "Char", "Bool", "Float8"})) return 1;
  if (type == "Half" || type == "BFloat16" || type == "Short") return 2;
  if (type == "Float" || type == "Int") return 4;
  if (type == "Double" || type == "Long") return 8;
  return std::nullopt;
}

CollectiveFacts facts_of_collective(const TraceRecord& record) {
  CollectiveFacts facts{.name = record.collective,
                        .group = std::hash<std::string>()(record.group_name + record.group_ranks)};
  if (facts.name.empty()) {
    // Such as ncclKernel_AllReduce_RING_LL_Sum_float(...).
    const std::string rest = record.name.substr(record.name.find('_') + 1);
    facts.name = lower(rest.substr(0, rest.find_first_of("_(")));
  }
  facts.name = printable(facts.name.substr(0, kLongestName));
  facts.elements = std::max(record.elements_in, record.elements_out);
  const Figure size = bytes_per_element(record.element_type);
  if (facts.elements && size) facts.bytes = *facts.elements * *size;
  return facts;
}

std::string name_of_event(std::string_view name) {
  name = name.substr(0, kLongestName);
  const bool plain = std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
  return plain ? std::string(name) : printable(name);
}

/// DataParallel and model parallelism drive several GPUs from one process.
void keep_busiest_device(RankTrace& trace) {
  std::map<std::int64_t, std::size_t> counts;
  for (const TraceEvent& event : trace.events) {
    if (event.on_gpu()) ++counts[event.lane / kLanesPerDevice];
  }
  if (counts.empty()) return;
  const auto device = std::ranges::max_element(counts, {}, [](auto& e) { return e.second; })->first;
  trace.origin.device = static_cast<int>(device);
  if (counts.size() == 1) return;
  trace.warnings.insert("A process used several GPUs. Only its busiest GPU is shown.");
  std::erase_if(trace.events, [&](const TraceEvent& event) {
    return event.on_gpu() && event.lane / kLanesPerDevice != device;
  });
}

/// A little too many. A vector that grows leaves its old copies in the heap, while room that stays
/// unused takes no memory.
std::size_t likely_events(const std::filesystem::path& file) {
  const std::size_t bytes_each = file.extension() == ".gz" ? 10 : 150;
  return std::min(kMostTraceEvents, size_within_limit(file, kLargestTrace) / bytes_each);
}

class TraceCollector {
 public:
  explicit TraceCollector(std::filesystem::path file) : file_(std::move(file)) {}

  void take(const TraceRecord& record) {
    if (record.type == "M") take_metadata(record);
    if (record.type != "X") return;
    const auto kind = kind_in_category(record.category);
    if (!kind || (kind == Kind::runtime && is_bookkeeping(record.name))) return;
    const bool is_python = record.category == "python_function";
    if (is_python && !record.name.starts_with(kModulePrefix)) return;
    // CUPTI gives the time 0 to GPU work that it could not time.
    if (!record.begin_ns || record.duration_ns < 0 || record.duration_ns > kLongestEventNs ||
        (kind >= Kind::kernel && record.begin_ns == 0)) {
      ++untimed_;
      return;
    }
    add(record, *kind, std::string_view(record.name).substr(is_python ? kModulePrefix.size() : 0));
  }

  std::vector<RankTrace> finish(const TraceHeader& header) && {
    if (ranks_.empty()) refuse("holds no operator or kernel that PyTorch's profiler recorded");
    if (header.rank < 0 && header.rank) refuse("states a negative rank");
    if (header.world_size > kMostTracedRanks || header.rank >= kMostTracedRanks) {
      refuse(fmt::format("is of a job beyond the limit of {} ranks", kMostTracedRanks));
    }
    std::vector<RankTrace> traces;
    for (auto& [rank, trace] : ranks_) {
      if (rank != kOwnRank && trace.recorded_steps.empty()) {
        refuse("comes from an older ddpbench and holds no ledger: pass its folder to `report`");
      }
      trace.origin = {file_, header.rank, header.world_size, header.backend};
      if (rank != kOwnRank) trace.origin = {file_, rank, static_cast<int>(ranks_.size())};
      complete(trace, header);
      traces.push_back(std::move(trace));
    }
    return traces;
  }

 private:
  /// For the events of a file that holds one rank, which its header names.
  static constexpr int kOwnRank = -1;

  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError(fmt::format("{}: {}", file_.string(), why));
  }

  RankTrace& trace_of(const TraceRecord& record) {
    const auto found = rank_of_process_.find(record.process);
    return ranks_[found == rank_of_process_.end() ? kOwnRank : found->second];
  }

  /// `run --profile` calls its processes "rank 0 host" and "rank 0 GPU".
  void take_metadata(const TraceRecord& record) {
    if (record.name == kRecordedStepEntry) {
      try {
        trace_of(record).recorded_steps.push_back(parse_interval_line(record.value).step);
      } catch (const InputError& error) {
        refuse(fmt::format("a step's ledger is damaged: {}", error.what()));
      }
    }
    if (record.name != "process_name") return;
    const std::vector<std::string_view> words = split(record.value, ' ');
    if (words.size() != 3 || words[0] != "rank" || (words[2] != "host" && words[2] != "GPU"))
      return;
    const auto rank = parse_integer(words[1]);
    if (rank >= 0 && rank < kMostTracedRanks) {
      rank_of_process_[record.process] = static_cast<int>(*rank);
    }
  }

  void add(const TraceRecord& record, Kind kind, std::string_view name) {
    if (++count_ > kMostTraceEvents) {
      refuse(fmt::format("holds more than the limit of {} events", kMostTraceEvents));
    }
    RankTrace& trace = trace_of(record);
    if (count_ == 1) trace.events.reserve(likely_events(file_));
    TraceEvent event{.kind = kind,
                     .name = name_of_event(name),
                     .begin_ns = *record.begin_ns,
                     .end_ns = *record.begin_ns + *record.duration_ns,
                     .lane = record.thread.value_or(0),
                     .id = count_,
                     .sequence = record.sequence.value_or(-1),
                     .module = name_of_event(record.layer)};
    if (!event.nests()) event.id = static_cast<std::uint64_t>(record.correlation.value_or(0));
    if (event.on_gpu()) {
      event.lane = (record.device.value_or(0) & 0xFFFF) * kLanesPerDevice +
                   (record.stream.value_or(event.lane) & (kLanesPerDevice - 1));
    }
    if (kind == Kind::kernel && is_collective_kernel(name)) {
      trace.collectives[{event.id, event.begin_ns}] = facts_of_collective(record);
    }
    (kind == Kind::op && is_mark(record) ? trace.marks : trace.events).push_back(std::move(event));
  }

  void complete(RankTrace& trace, const TraceHeader& header) const {
    keep_busiest_device(trace);
    sort_events(trace.events);
    sort_events(trace.marks);
    for (const TraceDevice& device : header.devices) {
      if (device.id && device.id == trace.origin.device) trace.origin.gpu = printable(device.name);
    }
    if (untimed_ == 0) return;
    trace.warnings.insert(
        fmt::format("Events without a usable time are left out: {} in the trace of rank {}. If "
                    "they are many, its GPU seems more idle than it was.",
                    untimed_, trace.origin.rank.value_or(0)));
  }

  std::filesystem::path file_;
  std::map<int, RankTrace> ranks_;
  std::map<TraceNumber, int> rank_of_process_;
  std::uint64_t count_ = 0;
  std::int64_t untimed_ = 0;
};

}  // namespace

std::vector<RankTrace> read_rank_traces(const std::filesystem::path& file) {
  TraceCollector collector(file);
  const TraceHeader header =
      parse_trace(file, [&](const TraceRecord& record) { collector.take(record); });
  return std::move(collector).finish(header);
}

void sort_events(std::vector<TraceEvent>& events) {
  std::ranges::sort(events, [](const TraceEvent& a, const TraceEvent& b) {
    return std::tie(a.begin_ns, b.end_ns, a.kind, a.id) <
           std::tie(b.begin_ns, a.end_ns, b.kind, b.id);
  });
}

}  // namespace ddpbench
