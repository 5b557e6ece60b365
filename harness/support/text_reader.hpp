#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "support/byte_reader.hpp"

namespace ddpbench {

/// A file's text as UTF-8, block by block. A file that starts with UTF-16's byte order mark goes
/// through iconv. Any other is passed on as it is, valid or not, without UTF-8's mark.
class TextReader {
 public:
  explicit TextReader(ByteReader bytes);

  const std::filesystem::path& path() const { return bytes_.path(); }

  /// The next block, valid until the next call, and empty at the end.
  std::string_view next();

 private:
  ByteReader bytes_;
  std::unique_ptr<void, int (*)(void*)> converter_;
  std::size_t mark_bytes_ = 0;
  std::string unconverted_;
  std::string text_;
};

}  // namespace ddpbench
