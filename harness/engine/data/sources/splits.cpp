#include "engine/data/sources/splits.hpp"

#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

fs::path absolute_root(const DataSet& images) {
  const fs::path root = fs::absolute(images.info().root).lexically_normal();
  return root.has_filename() ? root : root.parent_path();
}

}  // namespace

bool is_training_split(const DataSet& images) {
  return lower(absolute_root(images).filename().string()) == "train";
}

std::optional<fs::path> validation_folder(const DataSet& training) {
  if (!is_training_split(training)) return std::nullopt;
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
