#include "results/trace.hpp"

#include <fmt/core.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

namespace ddpbench {
namespace {

constexpr std::array kCategories = {"step", "phase",  "layer", "operator",
                                    "cuda", "kernel", "memory"};
/// Perfetto wants thread ids that are unique among all processes.
constexpr int kLanesPerProcess = 1000;

std::string as_json(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// A rank is two processes in the trace: its host and its GPU.
class RankWriter {
 public:
  RankWriter(int rank, std::int64_t origin_ns) : rank_(rank), origin_ns_(origin_ns) {}

  void slice(const TraceEvent& event) {
    const std::string where = place(event);
    const std::string layer =
        event.module.empty() ? "" : fmt::format(R"(,"args":{{"layer":{}}})", as_json(event.module));
    add(fmt::format(R"("ph":"X","cat":"{}","name":{},{},"dur":{:.3f}{})",
                    kCategories.at(static_cast<std::size_t>(event.kind)), as_json(event.name),
                    where, static_cast<double>(event.end_ns - event.begin_ns) / 1000, layer));
  }

  /// One end of the arrow from a launch to its kernel.
  void flow(const TraceEvent& event) {
    const std::string where = place(event);
    add(fmt::format(R"({},"cat":"launch","name":"launch","id":{},{})",
                    event.on_gpu() ? R"("ph":"f","bp":"e")" : R"("ph":"s")",
                    (static_cast<std::uint64_t>(rank_) << 32U) + event.id, where));
  }

  std::string text() && { return std::move(text_); }

 private:
  void add(const std::string& fields) { text_ += "{" + fields + "},\n"; }

  void name(const char* what, int process, int thread, const std::string& title) {
    add(fmt::format(R"("ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":"{}"}})", what,
                    process, thread, title));
  }

  std::string place(const TraceEvent& event) {
    const bool gpu = event.on_gpu();
    const int process = (2 * rank_ + (gpu ? 2 : 1)) * kLanesPerProcess;
    auto& threads = threads_.at(gpu ? 1 : 0);
    if (threads.empty()) {
      name("process", process, process, fmt::format("rank {} {}", rank_, gpu ? "GPU" : "host"));
    }
    const auto [found, is_new] =
        threads.try_emplace(event.lane, process + static_cast<int>(threads.size()));
    if (is_new) {
      name("thread", process, found->second,
           fmt::format("{} {}", gpu ? "stream" : "thread", event.lane));
    }
    return fmt::format(R"("pid":{},"tid":{},"ts":{:.3f})", process, found->second,
                       static_cast<double>(event.begin_ns - origin_ns_) / 1000);
  }

  int rank_;
  std::int64_t origin_ns_;
  std::array<std::map<std::int64_t, int>, 2> threads_;
  std::string text_;
};

}  // namespace

std::string trace_records(const std::vector<TraceEvent>& events, int rank, std::int64_t origin_ns) {
  std::set<std::uint64_t> launched;
  for (const TraceEvent& event : events) {
    if (event.on_gpu()) launched.insert(event.id);
  }
  RankWriter writer(rank, origin_ns);
  std::set<std::uint64_t> open_arrows;
  for (const TraceEvent& event : events) {
    writer.slice(event);
    if (event.nests() || !launched.contains(event.id)) continue;
    // A graph's launch has many kernels, and its arrow leads to the first.
    if (event.on_gpu() ? open_arrows.erase(event.id) > 0 : open_arrows.insert(event.id).second) {
      writer.flow(event);
    }
  }
  return std::move(writer).text();
}

std::string trace_file(const std::vector<std::string>& records) {
  std::string text = "{\"traceEvents\":[\n";
  for (const std::string& rank : records) text += rank;
  if (text.ends_with(",\n")) text.erase(text.size() - 2, 1);
  return text + "]}\n";
}

}  // namespace ddpbench
