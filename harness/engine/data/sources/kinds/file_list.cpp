#include "engine/data/sources/kinds/file_list.hpp"

#include <algorithm>
#include <cstring>

namespace ddpbench {

FileList::FileList(const nlohmann::json& json) {
  json.at("directories").get_to(directories_);
  json.at("names").get_to(names_);
  for (std::size_t at = 0; at < names_.size(); at += std::strlen(&names_[at]) + 1) {
    name_offsets_.push_back(at);
  }
}

nlohmann::json FileList::to_json() const {
  return {{"directories", directories_}, {"names", names_}};
}

void FileList::add(const std::string& directory, int label, const std::vector<std::string>& names) {
  for (const auto& name : names) {
    name_offsets_.push_back(names_.size());
    names_.append(name).push_back('\0');
  }
  directories_.push_back({directory, label, size()});
}

std::string FileList::path(std::size_t index) const {
  return directory_of(index).path + '/' + &names_[name_offsets_.at(index)];
}

const FileList::Directory& FileList::directory_of(std::size_t index) const {
  const auto found = std::partition_point(directories_.begin(), directories_.end(),
                                          [&](const Directory& d) { return d.end <= index; });
  return directories_.at(found - directories_.begin());
}

}  // namespace ddpbench
