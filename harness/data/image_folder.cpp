#include "data/image_folder.hpp"

#include <algorithm>

#include "data/memory.hpp"

namespace ddpbench {

std::filesystem::path ImageFolder::path(std::size_t index) const {
  const char* name = &names_[name_offsets_.at(index)];
  return root / directory_of(index).path / name;
}

void ImageFolder::add(const std::string& directory, int label,
                      const std::vector<std::string>& names) {
  for (const auto& name : names) {
    name_offsets_.push_back(names_.size());
    names_.append(name).push_back('\0');
  }
  directories_.push_back({directory, label, size()});
}

const ImageFolder::Directory& ImageFolder::directory_of(std::size_t index) const {
  const auto found = std::partition_point(directories_.begin(), directories_.end(),
                                          [&](const Directory& d) { return d.end <= index; });
  return directories_.at(found - directories_.begin());
}

bool fits_page_cache(const ImageFolder& images) {
  return images.size_mib <= available_memory_mib("/");
}

}  // namespace ddpbench
