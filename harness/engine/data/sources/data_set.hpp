#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "engine/data/codecs/image.hpp"
#include "engine/data/sources/shard_layout.hpp"

namespace ddpbench {

/// What is known of a data set as a whole.
struct DataSetInfo {
  /// The folder that holds the samples. Their names are relative to it.
  std::filesystem::path root;
  /// The names of the classes, by the data set's own labels.
  std::vector<std::string> classes;
  /// The sum of the file sizes. It may be an estimate.
  double size_mib = 0;
  /// What was left out, in sentences for the user.
  std::vector<std::string> warnings;
  /// Equal for two copies of a data set, wherever they lie. list_data_set() fills it in.
  std::size_t digest = 0;
};

/// Labelled image files, numbered from 0. All of a loader's workers call it at once.
/// data_set_kinds.hpp says how to add a kind of data set.
class DataSet {
 public:
  explicit DataSet(DataSetInfo info) : info_(std::move(info)) {}
  virtual ~DataSet() = default;

  const DataSetInfo& info() const { return info_; }

  virtual std::size_t size() const = 0;
  virtual int label(std::size_t index) const = 0;
  /// Puts the sample's image file into `bytes`. Throws BadImageError for a sample that should
  /// be skipped and reported. Any other error ends the run.
  virtual void read(std::size_t index, Bytes& bytes) const = 0;
  /// The sample's name in messages and in predictions.csv, such as "cat/1.jpg".
  virtual std::string name(std::size_t index) const = 0;
  /// The file that holds the sample. A kind that keeps many samples in one file overrides this.
  virtual std::filesystem::path file(std::size_t index) const { return info_.root / name(index); }
  /// Set by a kind whose samples must be read in runs. The loader then streams them.
  virtual const ShardLayout* shard_layout() const { return nullptr; }
  /// Forgets what was read ahead, so that the next reads go to the files.
  virtual void drop_buffers() const {}

 private:
  DataSetInfo info_;
};

}  // namespace ddpbench
