#include "support/line_reader.hpp"

#include <algorithm>
#include <utility>

#include "support/size_limit.hpp"

namespace ddpbench {

LineReader::LineReader(ByteReader bytes) : source_(std::move(bytes)) {}

bool LineReader::refill() {
  if (exhausted_) return false;
  buffer_.erase(0, start_);
  searched_ -= std::min(searched_, start_);
  start_ = 0;
  const std::string_view block = source_.next();
  buffer_ += block;
  exhausted_ = block.empty();
  return !exhausted_;
}

TextLine LineReader::take(std::size_t length, LineEnd end) {
  const TextLine line{{buffer_.data() + start_, length}, end, number_};
  start_ += length;
  if (end == LineEnd::lf || end == LineEnd::cr) start_ += 1;
  if (end == LineEnd::crlf) start_ += 2;
  if (end != LineEnd::too_long) ++number_;
  return line;
}

std::optional<TextLine> LineReader::next() {
  for (;; refill()) {
    const std::string_view held = buffer_;
    searched_ = std::min(held.find('\n', std::max(searched_, start_)), held.size());
    const std::size_t stop = std::min(held.substr(0, searched_).find('\r', start_), searched_);
    const std::size_t length = stop - start_;
    if (length > kLongestPiece) return take(kLongestPiece, LineEnd::too_long);
    const std::string_view after = held.substr(stop, 2);
    if (after.starts_with('\n')) return take(length, LineEnd::lf);
    if (after == "\r\n") return take(length, LineEnd::crlf);
    // A CR at the buffer's end may be the first half of a CRLF.
    if (after.size() < 2 && !exhausted_) continue;
    if (!after.empty()) return take(length, LineEnd::cr);
    if (length == 0) return std::nullopt;
    return take(length, LineEnd::end_of_file);
  }
}

std::string_view LineReader::peek() {
  while (buffer_.size() - start_ < ByteReader::kBlockBytes && refill()) {
  }
  return std::string_view(buffer_).substr(start_);
}

std::string LineReader::rest(std::size_t limit) {
  std::string text;
  text.reserve(size_within_limit(path(), limit));
  while (const auto line = next()) {
    text += line->text;
    if (line->end != LineEnd::end_of_file && line->end != LineEnd::too_long) text += '\n';
    if (text.size() > limit) refuse_too_large(path(), limit);
  }
  return text;
}

}  // namespace ddpbench
