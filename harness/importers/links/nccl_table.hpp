#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "importers/links/nccl_row.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// What NCCL says about itself with NCCL_DEBUG=VERSION or INFO.
struct NcclNotes {
  /// Takes what the line says, if anything.
  void read(std::string_view text);

  std::optional<std::string> version;
  std::optional<std::string> network;
  std::set<std::string> paths;
  std::map<std::string, std::string> settings;
};

struct NcclDevice {
  std::string host;
  std::string gpu;
  std::int64_t group = 0;
};

/// One pass of a program of nccl-tests through the message sizes.
struct NcclTable {
  std::optional<std::string> operation;
  std::map<std::int64_t, NcclDevice> devices;  ///< By rank.
  NcclNotes notes;
  bool has_header = false;
  bool validates = false;
  bool ended = false;
  std::vector<CollectiveRow> rows;
  RowStart last_start;
  std::int64_t unread_rows = 0;
  std::optional<bool> sums_correct;
  std::vector<std::string> ending;  ///< Lines that may show a failure.
};

/// Without its label and file name. It works out the operation and the rank count from the figures
/// where the log does not state them.
Result result_of_table(const NcclTable& table);

}  // namespace ddpbench
