#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "engine/data/sources/data_set.hpp"

// Turns the value of `data` into a DataSet, in two steps. Listing is slow, so one rank on each host
// does it and sends the index to the others. Every rank then opens the data set from that index.
namespace ddpbench {

struct DataSetIndex {
  DataSetInfo info;
  /// Whatever the kind needs to find each sample. It must not depend on where the data set lies,
  /// because hosts compare its hash to check that they have the same data.
  nlohmann::json samples;
};

/// To add a kind, write a file in kinds/ with a function that returns one of these, and add that
/// function's name to the list in data_set_kinds.cpp.
struct DataSetKind {
  /// Whether the value of `data` names a data set of this kind.
  bool (*accepts)(const std::string& data);
  /// Finds the samples, and calls `progress` often to restart the job's timeout. Throws InputError,
  /// naming the data and the cause, when it cannot be read.
  DataSetIndex (*list)(const std::string& data, const std::function<void()>& progress);
  std::shared_ptr<const DataSet> (*open)(const DataSetIndex& index);
};

DataSetIndex list_data_set(const std::string& data, const std::function<void()>& progress);
std::shared_ptr<const DataSet> open_data_set(const std::string& data, const DataSetIndex& index);
/// Both steps, for a process that works alone.
std::shared_ptr<const DataSet> open_data_set(const std::string& data);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataSetInfo, root, classes, size_mib, warnings, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataSetIndex, info, samples)

}  // namespace ddpbench
