#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/text_reader.hpp"

namespace ddpbench {

/// A trace's text, block by block, without the faults that make PyTorch's output invalid JSON. It
/// copies control characters and the backslashes of Windows paths into strings unescaped, and
/// writes nothing at all for a process group's empty description.
class TraceText {
 public:
  explicit TraceText(const std::filesystem::path& file);

  /// The next block, valid until the next call, and empty at the end.
  std::string_view next();

 private:
  TextReader reader_;
  std::string text_;
  std::size_t given_ = 0;  ///< The length of the last block, which is still in `text_`.
  std::size_t total_ = 0;
};

}  // namespace ddpbench
