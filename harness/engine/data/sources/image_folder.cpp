#include "engine/data/sources/image_folder.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "engine/data/sources/memory.hpp"

namespace ddpbench {
namespace {

void put_number(std::string& bytes, auto number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put_text(std::string& bytes, const std::string& text) {
  put_number(bytes, text.size());
  bytes += text;
}

std::string_view take(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) throw std::runtime_error("the data set's index arrived cut short");
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return front;
}

template <class Number = std::size_t>
Number take_number(std::string_view& bytes) {
  Number number{};
  std::memcpy(&number, take(bytes, sizeof number).data(), sizeof number);
  return number;
}

std::string take_text(std::string_view& bytes) {
  const std::size_t length = take_number(bytes);
  return std::string(take(bytes, length));
}

}  // namespace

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

std::string ImageFolder::encode() const {
  std::string bytes;
  put_text(bytes, root.string());
  put_number(bytes, size_mib);
  for (const auto* texts : {&classes, &warnings}) {
    put_number(bytes, texts->size());
    for (const std::string& text : *texts) put_text(bytes, text);
  }
  put_number(bytes, directories_.size());
  for (const Directory& directory : directories_) {
    put_text(bytes, directory.path);
    put_number(bytes, directory.label);
    put_number(bytes, directory.end);
  }
  put_text(bytes, names_);
  return bytes;
}

ImageFolder ImageFolder::decode(std::string_view bytes) {
  ImageFolder images;
  images.root = take_text(bytes);
  images.size_mib = take_number<double>(bytes);
  for (auto* texts : {&images.classes, &images.warnings}) {
    for (auto left = take_number(bytes); left > 0; --left) texts->push_back(take_text(bytes));
  }
  for (auto left = take_number(bytes); left > 0; --left) {
    images.directories_.push_back({take_text(bytes), take_number<int>(bytes), take_number(bytes)});
  }
  images.names_ = take_text(bytes);
  for (std::size_t at = 0; at < images.names_.size(); at += std::strlen(&images.names_[at]) + 1) {
    images.name_offsets_.push_back(at);
  }
  return images;
}

std::size_t ImageFolder::digest_of_names() const {
  std::string layout;
  put_number(layout, std::hash<std::string>{}(names_));
  for (const Directory& directory : directories_) {
    put_text(layout, directory.path);
    put_number(layout, directory.end);
  }
  return std::hash<std::string>{}(layout);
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
