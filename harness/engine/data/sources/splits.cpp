#include "engine/data/sources/splits.hpp"

#include "engine/data/sources/shards/shard_paths.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

fs::path absolute_root(const DataSet& images) {
  const fs::path root = fs::absolute(images.info().root).lexically_normal();
  return root.has_filename() ? root : root.parent_path();
}

bool lies_in_train(const DataSet& images) {
  return lower(absolute_root(images).filename().string()) == "train";
}

}  // namespace

bool is_training_split(const DataSet& images) {
  return lies_in_train(images) ||
         (images.shard_layout() != nullptr && is_training_shard(images.file(0)));
}

std::optional<fs::path> validation_folder(const DataSet& training) {
  if (training.shard_layout() != nullptr) {
    if (auto pattern = validation_shards(training.file(0))) return pattern;
  }
  if (!lies_in_train(training)) return std::nullopt;
  const fs::path root = absolute_root(training);
  std::error_code ignored;
  for (const char* name : {"val", "validation", "valid"}) {
    for (const auto& entry : fs::directory_iterator(root.parent_path(), ignored)) {
      if (lower(entry.path().filename().string()) == name) return entry.path();
    }
  }
  return std::nullopt;
}

}  // namespace ddpbench
