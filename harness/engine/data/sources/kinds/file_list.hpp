#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace ddpbench {

/// Labelled file names, in little memory: ImageNet has 1.28 million of them in 1,000 directories.
class FileList {
 public:
  FileList() = default;
  /// From the result of to_json().
  explicit FileList(const nlohmann::json& json);
  nlohmann::json to_json() const;

  /// Appends the files `names` of `directory`.
  void add(const std::string& directory, int label, const std::vector<std::string>& names);

  std::size_t size() const { return name_offsets_.size(); }
  int label(std::size_t index) const { return directory_of(index).label; }
  /// "DIRECTORY/NAME"
  std::string path(std::size_t index) const;

 private:
  struct Directory {
    std::string path;
    int label = 0;
    std::size_t end = 0;  ///< The index after its last file.

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Directory, path, label, end)
  };
  const Directory& directory_of(std::size_t index) const;

  std::vector<Directory> directories_;
  /// All names in one string, in JSON too, where it is much faster than a million strings. Each
  /// name ends in a zero byte.
  std::string names_;
  std::vector<std::size_t> name_offsets_;
};

}  // namespace ddpbench
