#include "importers/traces/trace_json.hpp"

#include <fmt/core.h>

#include "support/errors.hpp"

#ifdef DDPBENCH_RAPIDJSON
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <cmath>
#include <utility>

#include "importers/traces/trace_text.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

// NOLINTBEGIN(readability-identifier-naming): RapidJSON sets the names of these members.
namespace ddpbench {
namespace {

constexpr int kDeepestValue = 64;
constexpr std::size_t kLongestValue = 64 * kMiB;
constexpr std::size_t kMostDevices = 1024;
/// Nanoseconds of Unix time fit, and so does the difference of any two numbers.
constexpr long double kLargestNumber = 4e18L;

/// Where the value of a key goes.
struct Destination {
  std::string* text = nullptr;
  TraceNumber* number = nullptr;
  int scale = 1;
  bool may_be_named = false;  ///< A process or thread, such as "stream 7".
};

Destination in_record(std::string_view key, TraceRecord& record) {
  if (key == "ph") return {&record.type};
  if (key == "cat") return {&record.category};
  if (key == "name") return {&record.name};
  if (key == "pid") return {.number = &record.process, .may_be_named = true};
  if (key == "tid") return {.number = &record.thread, .may_be_named = true};
  if (key == "ts") return {.number = &record.begin_ns, .scale = 1000};
  if (key == "dur") return {.number = &record.duration_ns, .scale = 1000};
  return {};
}

Destination in_arguments(std::string_view key, TraceRecord& record) {
  if (key == "correlation") return {.number = &record.correlation};
  if (key == "device") return {.number = &record.device};
  if (key == "stream") return {.number = &record.stream};
  if (key == "Sequence number") return {.number = &record.sequence};
  if (key == "In msg nelems") return {.number = &record.elements_in};
  if (key == "Out msg nelems") return {.number = &record.elements_out};
  if (key == "name") return {&record.value};
  if (key == "layer") return {&record.layer};
  if (key == "Collective name") return {&record.collective};
  if (key == "dtype") return {&record.element_type};
  if (key == "Process Group Name") return {&record.group_name};
  if (key == "Process Group Ranks") return {&record.group_ranks};
  return {};
}

/// Keeps the strings' memory for the next entry.
void clear_record(TraceRecord& r) {
  for (std::string* text : {&r.type, &r.category, &r.name, &r.value, &r.layer, &r.collective,
                            &r.element_type, &r.group_name, &r.group_ranks}) {
    text->clear();
  }
  r.process = r.thread = r.begin_ns = r.duration_ns = r.correlation = r.device = r.stream =
      r.sequence = r.elements_in = r.elements_out = std::nullopt;
}

/// The file's own keys are at depth 1, an entry's at depth 3, and its arguments at depth 4.
class RecordHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RecordHandler> {
 public:
  explicit RecordHandler(const std::function<void(const TraceRecord&)>& take) : take_(take) {}

  TraceHeader header;
  bool progressed = false;  ///< Set whenever an object or a list begins.

  bool StartObject() {
    if (depth_ == 2 && section_ == Section::devices && header.devices.size() < kMostDevices) {
      header.devices.emplace_back();
    }
    return descend();
  }
  bool StartArray() {
    // The format also allows a file that is only the list of entries.
    if (depth_ == 0) {
      section_ = Section::events;
      depth_ = 1;
    }
    return descend();
  }
  bool EndObject(rapidjson::SizeType /*members*/) {
    if (--depth_ == 2 && section_ == Section::events) {
      take_(record_);
      clear_record(record_);
    }
    return EndValue();
  }
  bool EndArray(rapidjson::SizeType /*items*/) {
    --depth_;
    return EndValue();
  }
  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    to_ = destination_of({text, length});
    return true;
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    if (to_.text != nullptr) to_.text->assign(text, length);
    if (to_.number != nullptr) store_spelled_number({text, length});
    return EndValue();
  }
  bool Int(int value) { return store(value); }
  bool Uint(unsigned value) { return store(value); }
  bool Int64(std::int64_t value) { return store(static_cast<long double>(value)); }
  bool Uint64(std::uint64_t value) { return store(static_cast<long double>(value)); }
  bool Double(double value) { return store(value); }
  bool Default() { return EndValue(); }

 private:
  enum class Section { events, devices, distributed, other };

  bool EndValue() {
    to_ = {};
    return true;
  }

  bool descend() {
    progressed = true;
    return ++depth_ <= kDeepestValue && EndValue();
  }

  Destination destination_of(std::string_view key) {
    if (depth_ == 1) {
      section_ = key == "traceEvents"        ? Section::events
                 : key == "deviceProperties" ? Section::devices
                 : key == "distributedInfo"  ? Section::distributed
                                             : Section::other;
    } else if (section_ == Section::events && depth_ == 3) {
      in_arguments_ = key == "args";
      return in_record(key, record_);
    } else if (section_ == Section::events && depth_ == 4 && in_arguments_) {
      return in_arguments(key, record_);
    } else if (section_ == Section::devices && depth_ == 3 && !header.devices.empty()) {
      if (key == "id") return {.number = &header.devices.back().id};
      if (key == "name") return {&header.devices.back().name};
    } else if (section_ == Section::distributed && depth_ == 2) {
      if (key == "rank") return {.number = &header.rank};
      if (key == "world_size") return {.number = &header.world_size};
      if (key == "backend") return {&header.backend};
    }
    return {};
  }

  bool store(long double value) {
    if (to_.number == nullptr) return EndValue();
    value *= to_.scale;
    if (std::abs(value) < kLargestNumber) {
      *to_.number = static_cast<std::int64_t>(value + (value < 0 ? -0.5L : 0.5L));
    }
    return EndValue();
  }

  void store_spelled_number(std::string_view text) {
    if (const auto number = parse_number(text)) {
      store(*number);
    } else if (to_.may_be_named) {
      *to_.number = static_cast<std::int64_t>(std::hash<std::string_view>()(text) >> 2U);
    }
  }

  const std::function<void(const TraceRecord&)>& take_;
  TraceRecord record_;
  Destination to_;
  Section section_ = Section::other;
  int depth_ = 0;
  bool in_arguments_ = false;
};

/// The text as RapidJSON takes it: a character at a time, and zeros after the end.
class CharacterStream {
 public:
  using Ch = char;

  CharacterStream(const std::filesystem::path& file, bool& progressed)
      : file_(file), text_(file), progressed_(progressed) {
    refill();
  }

  char Peek() const { return *next_; }
  char Take() {
    const char taken = *next_;
    if (++next_ == end_) refill();
    return taken;
  }
  std::size_t Tell() const { return read_ - static_cast<std::size_t>(end_ - next_); }
  // Only parsing in place would call these.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*c*/) {}
  static std::size_t PutEnd(char* /*begin*/) { return 0; }

 private:
  [[gnu::noinline]] void refill() {
    if (std::exchange(progressed_, false)) progressed_at_ = read_;
    if (read_ - progressed_at_ > kLongestValue) {
      throw InputError(fmt::format("{}: holds a value beyond the limit of {} MiB", file_.string(),
                                   kLongestValue / kMiB));
    }
    std::string_view block = text_.next();
    if (block.empty()) block = {"\0", 1};
    next_ = block.data();
    end_ = next_ + block.size();
    read_ += block.size();
  }

  const char* next_ = nullptr;
  const char* end_ = nullptr;
  const std::filesystem::path& file_;
  TraceText text_;
  std::size_t read_ = 0;
  bool& progressed_;
  std::size_t progressed_at_ = 0;
};

}  // namespace
// NOLINTEND(readability-identifier-naming)

TraceHeader parse_trace(const std::filesystem::path& file,
                        const std::function<void(const TraceRecord&)>& take) {
  RecordHandler handler(take);
  CharacterStream stream(file, handler.progressed);
  const rapidjson::ParseResult parsed =
      rapidjson::Reader().Parse<rapidjson::kParseNanAndInfFlag>(stream, handler);
  if (!parsed.IsError()) return std::move(handler.header);
  std::string why = fmt::format("is not valid JSON at byte {}: {}", parsed.Offset(),
                                rapidjson::GetParseError_En(parsed.Code()));
  if (parsed.Code() == rapidjson::kParseErrorTermination) {
    why = fmt::format("is nested deeper than the limit of {} levels", kDeepestValue);
  } else if (stream.Peek() == '\0') {
    why = "ends in the middle of the trace. The job may have been killed while it wrote the file";
  }
  throw InputError(fmt::format("{}: {}", file.string(), why));
}

}  // namespace ddpbench

#else

ddpbench::TraceHeader ddpbench::parse_trace(
    const std::filesystem::path& file, const std::function<void(const TraceRecord&)>& /*take*/) {
  throw InputError(fmt::format(
      "{}: is a profiler trace, and this ddpbench was built without RapidJSON, which reads them. "
      "Install it (apt: rapidjson-dev, conda: rapidjson) and build again",
      file.string()));
}

#endif
