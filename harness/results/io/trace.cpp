#include "results/io/trace.hpp"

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

/// Under the names that PyTorch's own traces use, where it has one.
std::string arguments_of(const TraceEvent& event) {
  std::string fields;
  if (!event.module.empty()) fields += R"(,"layer":)" + as_json(event.module);
  if (event.sequence >= 0) fields += fmt::format(R"(,"Sequence number":{})", event.sequence);
  if (!event.nests()) fields += fmt::format(R"(,"correlation":{})", event.id);
  if (event.on_gpu()) fields += fmt::format(R"(,"stream":{})", event.lane);
  return fields.empty() ? "" : R"(,"args":{)" + fields.substr(1) + "}";
}

/// Perfetto drops a slice that overlaps another in its row without nesting in it, and a kernel may
/// start before the one ahead of it in its stream has ended. So a lane has as many rows as it
/// needs.
class Row {
 public:
  explicit Row(int thread) : thread_(thread) {}
  int thread() const { return thread_; }

  /// Takes the event if it fits. Events come in the order in which they begin.
  bool take(const TraceEvent& event) {
    while (!open_until_.empty() && open_until_.back() <= event.begin_ns) open_until_.pop_back();
    if (!open_until_.empty() && (event.on_gpu() || open_until_.back() < event.end_ns)) return false;
    open_until_.push_back(event.end_ns);
    return true;
  }

 private:
  int thread_;
  std::vector<std::int64_t> open_until_;
};

/// A rank is two processes in the trace: its host and its GPU.
class RankWriter {
 public:
  RankWriter(int rank, std::int64_t origin_ns) : rank_(rank), origin_ns_(origin_ns) {}

  /// Returns where it was placed.
  std::string slice(const TraceEvent& event) {
    std::string where = place(event);
    add(fmt::format(R"("ph":"X","cat":"{}","name":{},{},"dur":{:.3f}{})",
                    kCategories.at(static_cast<std::size_t>(event.kind)), as_json(event.name),
                    where, static_cast<double>(event.end_ns - event.begin_ns) / 1000,
                    arguments_of(event)));
    return where;
  }

  /// One end of the arrow from a launch to its kernel.
  void flow(const TraceEvent& event, const std::string& where) {
    add(fmt::format(R"({},"cat":"launch","name":"launch","id":{},{})",
                    event.on_gpu() ? R"("ph":"f","bp":"e")" : R"("ph":"s")",
                    (static_cast<std::uint64_t>(rank_) << 32U) + event.id, where));
  }

  void recorded_step(const std::string& line) {
    add(fmt::format(R"("ph":"M","name":"{}","pid":{},"args":{{"name":{}}})", kRecordedStepEntry,
                    process_id(false), as_json(line)));
  }

  std::string text() && { return std::move(text_); }

 private:
  struct Process {
    int threads = 0;
    std::map<std::int64_t, std::vector<Row>> lanes;
  };

  int process_id(bool gpu) const { return (2 * rank_ + (gpu ? 2 : 1)) * kLanesPerProcess; }

  void add(const std::string& fields) { text_ += "{" + fields + "},\n"; }

  void name(const char* what, int process, int thread, const std::string& title) {
    add(fmt::format(R"("ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":"{}"}})", what,
                    process, thread, title));
  }

  std::string place(const TraceEvent& event) {
    const bool gpu = event.on_gpu();
    const int process = process_id(gpu);
    auto& [threads, lanes] = processes_.at(gpu ? 1 : 0);
    if (threads == 0) {
      name("process", process, process, fmt::format("rank {} {}", rank_, gpu ? "GPU" : "host"));
    }
    std::vector<Row>& rows = lanes[event.lane];
    std::size_t row = 0;
    for (;; ++row) {
      if (row == rows.size()) {
        name("thread", process, rows.emplace_back(process + threads++).thread(),
             fmt::format("{} {}{}", gpu ? "stream" : "thread", event.lane,
                         row > 0 ? ", overlapping" : ""));
      }
      if (rows[row].take(event)) break;
    }
    return fmt::format(R"("pid":{},"tid":{},"ts":{:.3f})", process, rows[row].thread(),
                       static_cast<double>(event.begin_ns - origin_ns_) / 1000);
  }

  int rank_;
  std::int64_t origin_ns_;
  std::array<Process, 2> processes_;
  std::string text_;
};

}  // namespace

std::string trace_records(const std::vector<TraceEvent>& events, int rank, std::int64_t origin_ns,
                          const std::vector<std::string>& interval_lines) {
  std::set<std::uint64_t> launched;
  for (const TraceEvent& event : events) {
    if (event.on_gpu()) launched.insert(event.id);
  }
  RankWriter writer(rank, origin_ns);
  std::set<std::uint64_t> open_arrows;
  for (const TraceEvent& event : events) {
    const std::string where = writer.slice(event);
    if (event.nests() || !launched.contains(event.id)) continue;
    // A graph's launch has many kernels, and its arrow leads to the first.
    if (event.on_gpu() ? open_arrows.erase(event.id) > 0 : open_arrows.insert(event.id).second) {
      writer.flow(event, where);
    }
  }
  for (const std::string& line : interval_lines) writer.recorded_step(line);
  return std::move(writer).text();
}

std::string trace_file(const std::vector<std::string>& records) {
  std::string text = "{\"traceEvents\":[\n";
  for (const std::string& rank : records) text += rank;
  if (text.ends_with(",\n")) text.erase(text.size() - 2, 1);
  return text + "]}\n";
}

}  // namespace ddpbench
