#include "engine/data/sources/page_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <numeric>
#include <optional>
#include <set>

#include "engine/data/sources/descriptor.hpp"
#include "engine/data/sources/sampler.hpp"
#include "machine/system_files.hpp"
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

bool fits_page_cache(const DataSet& images) {
  const double size_mib = images.info().size_mib;
  return size_mib <= SystemFiles().available_memory_mib().value_or(size_mib);
}

Samples samples_to_time(const DataSet& images, int rank, int world_size, std::size_t most,
                        double seconds) {
  if (images.shard_layout() != nullptr) {
    const std::size_t first = images.size() * rank / world_size;
    Samples run(std::min(most, images.size() * (rank + 1) / world_size - first));
    std::iota(run.begin(), run.end(), first);
    return run;
  }
  const Deadline deadline(seconds);
  std::set<std::pair<dev_t, ino_t>> seen;
  Samples samples;
  for (std::size_t place = 0; place < images.size() && samples.size() < most; ++place) {
    if (!samples.empty() && deadline.passed()) break;
    const std::size_t sample = shuffled(place, images.size(), /*key=*/0);
    const auto path = images.file(sample);
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !seen.emplace(status.st_dev, status.st_ino).second) {
      continue;
    }
    if (static_cast<int>(seen.size() - 1) % world_size == rank) samples.push_back(sample);
  }
  return samples;
}

Samples evict_samples(const DataSet& images, const Samples& samples, double seconds) {
  const Deadline deadline(seconds);
  images.drop_buffers();
  // For a file that we neither own nor may write, mincore reports every page as cached. So we test
  // the first such file by reading it, and assume that the others behave in the same way.
  std::optional<bool> foreign_files_leave;
  const auto evict = [&](const std::filesystem::path& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status {};
    if (file.get() < 0 || fstat(file.get(), &status) != 0) return false;
    const auto drop = [&] { posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED); };
    const auto gone = [&] {
      return no_page_is_cached(file.get(), static_cast<std::size_t>(status.st_size));
    };
    drop();
    if (status.st_uid == geteuid() || access(path.c_str(), W_OK) == 0) {
      // Pages that were written lately stay until they are on the disk.
      if (!gone() && fdatasync(file.get()) == 0) drop();
      return gone();
    }
    if (foreign_files_leave.value_or(false) || gone()) return true;
    if (!foreign_files_leave) foreign_files_leave = read_would_wait(file.get());
    // That test brings back a small file, but only the start of a shard.
    return *foreign_files_leave && images.shard_layout() != nullptr;
  };
  Samples evicted;
  std::filesystem::path last_path;
  bool left = false;
  for (const std::size_t sample : samples) {
    if (const auto path = images.file(sample); path != last_path) {
      if (deadline.passed()) break;
      left = evict(last_path = path);
    }
    if (left) evicted.push_back(sample);
  }
  return evicted;
}

Samples cache_samples(const DataSet& images, const Samples& samples, double seconds) {
  const Deadline deadline(seconds);
  Samples cached;
  Bytes bytes;
  for (const std::size_t sample : samples) {
    if (!cached.empty() && deadline.passed()) break;
    cached.push_back(sample);
    try {
      images.read(sample, bytes);
    } catch (const BadImageError&) {
      continue;  // The loader skips and reports it.
    }
  }
  return cached;
}

}  // namespace ddpbench
