#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <set>

#include "engine/data/codecs/formats.hpp"
#include "engine/data/sources/kinds/file_list.hpp"
#include "engine/data/sources/kinds/image_folder.hpp"
#include "engine/data/transforms/random.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kSizeSample = 2000;

/// What operating systems and editors leave behind, such as ._a.jpg and .ipynb_checkpoints.
bool is_hidden(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "lost+found";
}

/// Counts what is left out, by kind.
class Omissions {
 public:
  void add(const std::string& kind, const fs::path& path, std::size_t count = 1) {
    auto& entry = kinds_[kind];
    if (entry.count == 0 || path < entry.example) entry.example = path;
    entry.count += count;
  }

  std::vector<std::string> sentences() const {
    std::vector<std::string> all;
    all.reserve(kinds_.size());
    for (const auto& [kind, entry] : kinds_) {
      all.push_back(
          fmt::format("{} left out: {}, such as {}", kind, entry.count, entry.example.string()));
    }
    return all;
  }

 private:
  struct Entry {
    std::size_t count = 0;
    fs::path example;
  };
  std::map<std::string, Entry> kinds_;
};

/// The sorted names in one directory.
struct Listing {
  std::vector<std::string> images;
  std::vector<std::string> folders;
  bool has_unsupported_images = false;
};

/// Asks the file system only about links, and where the listing does not give the type.
fs::file_type type_of(const dirent& entry, const fs::path& directory) {
  if (entry.d_type == DT_REG) return fs::file_type::regular;
  if (entry.d_type == DT_DIR) return fs::file_type::directory;
  std::error_code ignored;
  return fs::status(directory / entry.d_name, ignored).type();
}

void classify(const dirent& entry, const fs::path& directory, Listing& listing,
              Omissions& omissions) {
  const std::string_view name = entry.d_name;
  if (name == "." || name == "..") return;
  const auto type = type_of(entry, directory);
  const bool folder = type == fs::file_type::directory;
  const ImageFormat* format = type == fs::file_type::regular ? format_named_by(name) : nullptr;
  const bool image = format != nullptr && format->decode != nullptr;
  if (is_hidden(name)) {
    if (folder || image) omissions.add("hidden images and folders", directory / name);
  } else if (folder || image) {
    (folder ? listing.folders : listing.images).emplace_back(name);
  } else if (type == fs::file_type::not_found || type == fs::file_type::none) {
    omissions.add("broken links", directory / name);
  } else if (format != nullptr) {
    omissions.add(fmt::format("{} images (this build lacks {})", format->name, format->library),
                  directory / name);
    listing.has_unsupported_images = true;
  }
}

Listing list(const fs::path& directory, Omissions& omissions) {
  const auto failure = [&] {
    const auto why = std::generic_category().message(errno);
    return InputError(fmt::format("{}: cannot list the folder: {}", directory.string(), why));
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(directory.c_str()), closedir);
  if (!stream) throw failure();
  Listing listing;
  errno = 0;
  while (const dirent* entry = readdir(stream.get())) {
    classify(*entry, directory, listing, omissions);
    errno = 0;
  }
  if (errno != 0) throw failure();
  std::sort(listing.images.begin(), listing.images.end());
  std::sort(listing.folders.begin(), listing.folders.end());
  return listing;
}

/// A train/ that holds no folders is a class called "train", as in CIFAR-100, and not a split.
fs::path find_root(const fs::path& folder) {
  Omissions unused;
  for (const auto& name : list(folder, unused).folders) {
    if (lower(name) == "train" && !list(folder / name, unused).folders.empty()) {
      return folder / name;
    }
  }
  return folder;
}

/// The directories of one class, by their path below the root: torchvision sorts them as text.
using ClassListing = std::map<std::string, Listing>;

/// `above` holds the real paths of the directories that enclose this one.
void walk(const fs::path& root, const std::string& directory, std::set<fs::path> above,
          ClassListing& found, Omissions& omissions) {
  const auto path = root / directory;
  std::error_code ignored;  // list() reports it
  auto real = fs::canonical(path, ignored);
  if (above.contains(real)) {
    omissions.add("links that form a loop", path);
    return;
  }
  while (above.insert(real).second) real = real.parent_path();
  const auto& listing = found[directory] = list(path, omissions);
  for (const auto& name : listing.folders) {
    walk(root, fmt::format("{}/{}", directory, name), above, found, omissions);
  }
}

void add_class(const std::string& name, DataSetInfo& info, FileList& files, Omissions& omissions) {
  std::set<fs::path> above;
  for (auto real = fs::canonical(info.root); above.insert(real).second;) {
    real = real.parent_path();
  }
  ClassListing found;
  walk(info.root, name, above, found, omissions);
  // A class of images that we do not decode keeps its number, so that labels equal torchvision's.
  const bool is_class = std::any_of(found.begin(), found.end(), [](const auto& entry) {
    return !entry.second.images.empty() || entry.second.has_unsupported_images;
  });
  if (!is_class) {
    if (!found.empty()) omissions.add("folders without images", info.root / name);
    return;
  }
  for (const auto& [directory, listing] : found) {
    files.add(directory, static_cast<int>(info.classes.size()), listing.images);
  }
  info.classes.push_back(name);
}

/// Takes one file at random from each of up to kSizeSample equal stretches of the list.
double estimate_size_mib(const fs::path& root, const FileList& files) {
  const std::size_t stretches = std::min(files.size(), kSizeSample);
  Random random({0});
  std::uintmax_t bytes = 0;
  for (std::size_t i = 0; i < stretches; ++i) {
    const std::size_t begin = i * files.size() / stretches;
    const std::size_t length = (i + 1) * files.size() / stretches - begin;
    const auto path = root / files.path(begin + random.bits() % length);
    std::error_code error;
    bytes += length * fs::file_size(path, error);
    if (error) throw InputError(fmt::format("{}: {}", path.string(), error.message()));
  }
  return static_cast<double>(bytes) / kMiB;
}

}  // namespace

DataSetIndex list_image_folder(const std::string& folder, const std::function<void()>& progress) {
  DataSetInfo info;
  FileList files;
  info.root = find_root(folder);
  Omissions omissions;
  const Listing top = list(info.root, omissions);
  if (!top.images.empty()) {
    omissions.add("images outside a class folder", info.root / top.images.front(),
                  top.images.size());
  }
  for (const auto& name : top.folders) {
    add_class(name, info, files, omissions);
    progress();
  }
  info.warnings = omissions.sentences();
  if (files.size() == 0) {
    info.warnings.insert(info.warnings.begin(),
                         "found no images laid out as CLASS/NAME.jpg, and no .tar shards");
    throw InputError(fmt::format("{}: {}", info.root.string(), join(info.warnings, "; ")));
  }
  info.size_mib = estimate_size_mib(info.root, files);
  return {std::move(info), files.to_json()};
}

}  // namespace ddpbench
