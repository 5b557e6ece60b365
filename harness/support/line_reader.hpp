#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "support/text_reader.hpp"

namespace ddpbench {

enum class LineEnd : std::uint8_t {
  lf,
  crlf,
  cr,           ///< An old Mac file, or a progress bar that is drawn again.
  end_of_file,  ///< The last line has no line end, and so may be incomplete.
  too_long,     ///< The line goes on in the next piece.
};

struct TextLine {
  /// Without its line end. Valid until the reader's next call.
  std::string_view text;
  LineEnd end;
  /// From 1. The pieces of a long line share one number.
  std::int64_t number;
};

/// The lines of a file or pipe, in constant memory. See ByteReader for compression and errors, and
/// TextReader for encodings.
///
///     LineReader lines(path);
///     while (const auto line = lines.next()) use(line->text);
class LineReader {
 public:
  /// A longer line comes in pieces of this size.
  static constexpr std::size_t kLongestPiece = 1024 * 1024UL;

  explicit LineReader(const std::filesystem::path& path) : LineReader(ByteReader(path)) {}
  explicit LineReader(ByteReader bytes);

  const std::filesystem::path& path() const { return source_.path(); }

  std::optional<TextLine> next();

  /// The text ahead, without consuming it: at least ByteReader::kBlockBytes, or all that is left.
  std::string_view peek();

  /// All the text ahead, with LF line ends. Throws InputError when it exceeds `limit` bytes.
  std::string rest(std::size_t limit);

 private:
  bool refill();
  TextLine take(std::size_t length, LineEnd end);

  TextReader source_;
  std::string buffer_;
  std::size_t start_ = 0;
  /// No LF lies between start_ and here. Text with CR line ends is thus searched only once.
  std::size_t searched_ = 0;
  std::int64_t number_ = 1;
  bool exhausted_ = false;
};

}  // namespace ddpbench
