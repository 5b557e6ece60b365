#include "support/files.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "support/errors.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string utf16_to_utf8(std::string bytes, const fs::path& path) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  // Up to three bytes remain when the file was cut inside its last character.
  if (in_left > 3) throw InputError(fmt::format("{}: damaged UTF-16 text", path.string()));
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto fail = [&](const std::string& why) {
    return InputError(fmt::format("{}: {}", path.string(), why));
  };
  const auto too_large = [&] {
    return fail(
        fmt::format("larger than the limit of {:g} MiB", static_cast<double>(limit) / kMiB));
  };
  std::error_code error;
  if (fs::is_directory(path, error)) throw fail("is a folder, not a file");
  std::string bytes;
  if (const auto size = fs::file_size(path, error); !error) {
    if (size > limit) throw too_large();
    bytes.reserve(size);
  }
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw fail(std::strerror(errno));
  std::array<char, 65536> block;
  while (const auto count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
    if (bytes.size() > limit) throw too_large();
  }
  if (std::ferror(file.get()) != 0) throw fail(std::strerror(errno));
  return bytes;
}

std::string read_text_file(const fs::path& path, std::size_t limit) {
  std::string text = read_file(path, limit);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = utf16_to_utf8(std::move(text), path);
  }
  std::size_t kept = 0;
  for (std::size_t i = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < text.size(); ++i) {
    if (text[i] == '\r' && i + 1 < text.size() && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  return text;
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
