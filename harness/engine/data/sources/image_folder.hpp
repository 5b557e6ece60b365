#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ddpbench {

/// The images of a data set with one folder for each class, in torchvision's order.
struct ImageFolder {
  /// The folder that holds the classes.
  std::filesystem::path root;
  std::vector<std::string> classes;
  /// The sum of the file sizes, estimated from a sample when there are many.
  double size_mib = 0;
  /// What was left out, in sentences for the user.
  std::vector<std::string> warnings;

  std::size_t size() const { return name_offsets_.size(); }
  std::filesystem::path path(std::size_t index) const;
  int label(std::size_t index) const { return directory_of(index).label; }
  /// Gives class i the label `labels[i]`.
  void relabel(const std::vector<int>& labels) {
    for (Directory& directory : directories_) directory.label = labels.at(directory.label);
  }

  /// Appends the files `names` of `directory`, which is relative to the root.
  void add(const std::string& directory, int label, const std::vector<std::string>& names);

  /// For another process of the same build.
  std::string encode() const;
  static ImageFolder decode(std::string_view bytes);
  /// Equal for two copies of a data set, wherever they lie.
  std::size_t digest_of_names() const;

 private:
  struct Directory {
    std::string path;
    int label;
    std::size_t end;  // the index after its last image
  };
  const Directory& directory_of(std::size_t index) const;

  std::vector<Directory> directories_;
  std::string names_;  // each ends in a zero byte
  std::vector<std::size_t> name_offsets_;
};

/// Lists `folder`, or its train/ if that holds class folders. Opens no image. Throws InputError,
/// naming the folder and the cause, when it cannot be read or holds no images. Calls `progress`
/// after each class.
ImageFolder index_image_folder(const std::filesystem::path& folder,
                               const std::function<void()>& progress = {});

/// Whether the files fit in the memory that is available within this process's cgroup limit.
bool fits_page_cache(const ImageFolder& images);

}  // namespace ddpbench
