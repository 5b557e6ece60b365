#include "engine/data/sources/image_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "engine/data/sources/descriptor.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

void fill_from(int file, const std::filesystem::path& path, Bytes& bytes) {
  for (std::size_t filled = 0; filled < bytes.size();) {
    const auto count = read(file, bytes.data() + filled, bytes.size() - filled);
    if (count < 0 && errno != EINTR) fail_to_read(path);
    if (count == 0) bytes.resize(filled);
    if (count > 0) filled += count;
  }
}

}  // namespace

void fail_to_read(const std::filesystem::path& path) {
  const int code = errno;
  if (code == ENOENT) {
    const char* what = lower(path.extension().string()) == ".tar" ? "shard" : "image";
    throw std::runtime_error(
        fmt::format("{}: the {} vanished during the run", path.string(), what));
  }
  const auto message =
      fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(code));
  if (code == EACCES) throw InputError(message);
  throw std::runtime_error(message);
}

void read_at(int file, const std::filesystem::path& path, std::uint64_t offset, Bytes& bytes) {
  if (lseek(file, static_cast<off_t>(offset), SEEK_SET) < 0) fail_to_read(path);
  fill_from(file, path, bytes);
}

void read_image_file(const std::filesystem::path& path, Bytes& bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) fail_to_read(path);
  if (static_cast<std::size_t>(status.st_size) > kMaxImageBytes) {
    throw BadImageError(fmt::format("larger than the limit of {} MiB", kMaxImageBytes / kMiB));
  }
  bytes.resize(status.st_size);
  fill_from(file.get(), path, bytes);
}

}  // namespace ddpbench
