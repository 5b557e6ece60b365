#include "support/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "support/errors.hpp"
#include "support/line_reader.hpp"
#include "support/size_limit.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto fail = [&](const std::string& why) {
    return InputError(fmt::format("{}: {}", path.string(), why));
  };
  std::error_code error;
  if (fs::is_directory(path, error)) throw fail("is a folder, not a file");
  std::string bytes;
  bytes.reserve(size_within_limit(path, limit));
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw fail(std::strerror(errno));
  std::array<char, 65536> block;
  while (const auto count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
    if (bytes.size() > limit) refuse_too_large(path, limit);
  }
  if (std::ferror(file.get()) != 0) throw fail(std::strerror(errno));
  return bytes;
}

std::string read_text_file(const fs::path& path, std::size_t limit) {
  return LineReader(path).rest(limit);
}

void write_file_atomically(const fs::path& path, std::string_view content) {
  const fs::path draft = fmt::format("{}.{}.tmp", path.string(), getpid());
  const File file(std::fopen(draft.c_str(), "wbe"));
  const bool written =
      file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
      std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 &&
      std::rename(draft.c_str(), path.c_str()) == 0;
  if (written) return;
  const std::string why = std::strerror(errno);
  std::remove(draft.c_str());
  throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), why));
}

fs::path cache_folder() {
  if (const auto folder = environment("DDPBENCH_CACHE")) return *folder;
  if (const auto folder = environment("XDG_CACHE_HOME")) return fs::path(*folder) / "ddpbench";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache" / "ddpbench";
  return fs::temp_directory_path() / fmt::format("ddpbench-{}", getuid());
}

}  // namespace ddpbench
