#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "config/config.hpp"
#include "data/image_folder.hpp"

namespace ddpbench {

/// The files that a launch's configurations read.
class Inputs {
 public:
  /// Takes indexes, by `data`, that prepare() then need not make.
  void adopt(std::map<std::string, std::shared_ptr<const ImageFolder>> folders) {
    folders_.merge(folders);
  }
  /// Indexes the data and checks the weights. Throws InputError, naming the file.
  void prepare(const Config& config, const std::function<void()>& progress);

  /// Of a prepared configuration; null for synthetic data.
  std::shared_ptr<const ImageFolder> images(const Config& config) const;
  /// ImageNet's 1,000, so that a small data set trains the same model, or more if it has more.
  std::int64_t classes(const Config& config) const;

 private:
  std::map<std::string, std::shared_ptr<const ImageFolder>> folders_;
};

}  // namespace ddpbench
