#include "engine/data/sources/page_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <set>

#include "engine/data/codecs/decode.hpp"
#include "engine/data/codecs/descriptor.hpp"
#include "engine/data/sources/sampler.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

class Deadline {
 public:
  explicit Deadline(double seconds) : at_ms_(host_ms() + 1000 * seconds) {}
  bool passed() const { return host_ms() > at_ms_; }

 private:
  double at_ms_;
};

bool no_page_is_cached(int file, std::size_t bytes) {
  void* mapping = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0);
  if (mapping == MAP_FAILED) return false;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> cached((bytes + page - 1) / page);
  const bool known = mincore(mapping, bytes, cached.data()) == 0;
  munmap(mapping, bytes);
  return known && std::none_of(cached.begin(), cached.end(), [](auto bits) { return bits & 1; });
}

/// Also starts to read the file in, so it is no longer cold afterwards.
bool read_would_wait(int file) {
  char byte = 0;
  const iovec into{&byte, 1};
  return preadv2(file, &into, 1, 0, RWF_NOWAIT) < 0 && errno == EAGAIN;
}

}  // namespace

Paths distinct_files(const ImageFolder& images, int rank, int world_size, std::size_t most,
                     double seconds) {
  const Deadline deadline(seconds);
  std::set<std::pair<dev_t, ino_t>> seen;
  Paths files;
  for (std::size_t place = 0; place < images.size() && files.size() < most; ++place) {
    if (!files.empty() && deadline.passed()) break;
    auto path = images.path(shuffled(place, images.size(), /*key=*/0));
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !seen.emplace(status.st_dev, status.st_ino).second) {
      continue;
    }
    if (static_cast<int>(seen.size() - 1) % world_size == rank) files.push_back(std::move(path));
  }
  return files;
}

Paths evict_files(const Paths& files, double seconds) {
  const Deadline deadline(seconds);
  // mincore calls every page cached in a file that the caller neither owns nor may write. The
  // first such file is spent on a test by reading, which then stands for the others.
  std::optional<bool> others_leave;
  Paths evicted;
  for (const auto& path : files) {
    if (deadline.passed()) break;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status {};
    if (file.get() < 0 || fstat(file.get(), &status) != 0) continue;
    const auto drop = [&] { posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED); };
    const auto gone = [&] {
      return no_page_is_cached(file.get(), static_cast<std::size_t>(status.st_size));
    };
    drop();
    if (status.st_uid == geteuid() || access(path.c_str(), W_OK) == 0) {
      // Pages that were written lately stay until they are on the disk.
      if (!gone() && fdatasync(file.get()) == 0) drop();
      if (gone()) evicted.push_back(path);
    } else if (others_leave.value_or(false) || gone()) {
      evicted.push_back(path);
    } else if (!others_leave) {
      others_leave = read_would_wait(file.get());
    }
  }
  return evicted;
}

Paths cache_files(const Paths& files, double seconds) {
  const Deadline deadline(seconds);
  Paths cached;
  Bytes bytes;
  for (const auto& path : files) {
    if (!cached.empty() && deadline.passed()) break;
    cached.push_back(path);
    try {
      read_image_file(path, bytes);
    } catch (const BadImageError&) {
      continue;  // The loader skips and reports it.
    }
  }
  return cached;
}

std::shared_ptr<const ImageFolder> folder_of(const ImageFolder& images, const Paths& files) {
  auto folder = std::make_shared<ImageFolder>();
  folder->root = images.root;
  for (const auto& path : files) {
    folder->add(path.parent_path().lexically_relative(images.root), 0, {path.filename()});
  }
  return folder;
}

}  // namespace ddpbench
