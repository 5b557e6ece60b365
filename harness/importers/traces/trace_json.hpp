#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// The Trace Event Format as PyTorch writes it, read as a stream.
namespace ddpbench {

/// After unpacking.
inline constexpr std::size_t kLargestTrace = std::size_t{4} << 30U;

/// Null where the field is absent, or its number is too large to be real.
using TraceNumber = std::optional<std::int64_t>;

/// The fields that we use of one entry in `traceEvents`.
struct TraceRecord {
  std::string type;  ///< `ph`: X for a range, M for metadata.
  std::string category;
  std::string name;
  TraceNumber process;
  TraceNumber thread;
  TraceNumber begin_ns;
  TraceNumber duration_ns;
  // From `args`.
  TraceNumber correlation;
  TraceNumber device;
  TraceNumber stream;
  TraceNumber sequence;
  TraceNumber elements_in;
  TraceNumber elements_out;
  std::string value;  ///< What a metadata entry says.
  std::string layer;
  std::string collective;
  std::string element_type;
  std::string group_name;
  std::string group_ranks;
};

struct TraceDevice {
  TraceNumber id;
  std::string name;
};

/// What stands beside `traceEvents`, before or after it.
struct TraceHeader {
  TraceNumber rank;
  TraceNumber world_size;
  std::string backend;
  std::vector<TraceDevice> devices;
};

/// Passes each entry to `take`. Throws InputError, naming the file, when it is damaged or too
/// large, or when this build cannot read traces.
TraceHeader parse_trace(const std::filesystem::path& file,
                        const std::function<void(const TraceRecord&)>& take);

}  // namespace ddpbench
