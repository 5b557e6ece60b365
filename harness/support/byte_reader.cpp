#include "support/byte_reader.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "support/errors.hpp"

namespace ddpbench {
namespace {

using namespace std::string_view_literals;

struct Packing {
  std::string_view name;
  std::size_t offset;
  std::string_view signature;
};

constexpr std::array<Packing, 9> kOtherPackings = {{{"zstd", 0, "\x28\xB5\x2F\xFD"},
                                                    {"xz", 0, "\xFD\x37\x7A\x58\x5A"},
                                                    {"bzip2", 4, "1AY&SY"},
                                                    {"lz4", 0, "\x04\x22\x4D\x18"},
                                                    {"zip", 0, "PK\x03\x04"},
                                                    {"7z", 0, "7z\xBC\xAF\x27\x1C"},
                                                    {"rar", 0, "Rar!\x1A\x07"},
                                                    {"gzip twice", 0, "\x1F\x8B\x08"},
                                                    {"tar", 256, "\0ustar"sv}}};

[[noreturn]] void cannot_read(const std::filesystem::path& path, std::string_view why) {
  throw InputError(fmt::format("{}: {}", path.string(), why));
}

}  // namespace

ByteReader::ByteReader(std::filesystem::path path)
    : path_(std::move(path)), file_(nullptr, gzclose) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path_, ignored)) cannot_read(path_, "is a folder, not a file");
  file_.reset(gzopen(path_.c_str(), "rbe"));
  if (!file_) cannot_read(path_, std::strerror(errno));
  // zlib skips its own output buffer for reads of twice this size or more.
  gzbuffer(file_.get(), kBlockBytes / 4);
  const std::string_view start = peek();
  for (const auto& [name, offset, signature] : kOtherPackings) {
    if (start.size() > offset && start.substr(offset).starts_with(signature)) {
      cannot_read(path_, fmt::format("is packed with {}: unpack it first. Only plain and gzipped "
                                     "files can be read",
                                     name));
    }
  }
}

std::string_view ByteReader::next() {
  if (std::exchange(peeked_, false)) return block_;
  block_.resize(kBlockBytes);
  const int count = gzread(file_.get(), block_.data(), kBlockBytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) cannot_read(path_, std::strerror(errno));
  if (status == Z_BUF_ERROR) cannot_read(path_, "the gzip data ends early: the file is incomplete");
  if (count < 0 || status != Z_OK) cannot_read(path_, "the gzip data is damaged");
  block_.resize(static_cast<std::size_t>(count));
  return block_;
}

std::string_view ByteReader::peek() {
  const std::string_view block = next();
  peeked_ = true;
  return block;
}

}  // namespace ddpbench
