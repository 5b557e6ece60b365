#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace ddpbench {

/// The bytes of a file or pipe, block by block, in constant memory. A gzipped file reads like the
/// plain one. Every call throws InputError, naming the file, when it is missing, unreadable,
/// damaged or compressed in another way.
class ByteReader {
 public:
  static constexpr std::size_t kBlockBytes = 256 * 1024UL;

  explicit ByteReader(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }

  /// The next block, valid until the next call. Only the last one is shorter than kBlockBytes, and
  /// it is followed by empty ones.
  std::string_view next();

  /// The block that next() will return. A pipe cannot be opened twice, so use this to tell formats
  /// apart.
  std::string_view peek();

 private:
  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string block_;
  bool peeked_ = false;
};

}  // namespace ddpbench
