#include "support/text_reader.hpp"

#include <iconv.h>

#include <cstdint>
#include <utility>

#include "support/errors.hpp"

namespace ddpbench {

TextReader::TextReader(ByteReader bytes)
    : bytes_(std::move(bytes)), converter_(nullptr, iconv_close) {
  const std::string_view start = bytes_.peek();
  if (start.starts_with("\xEF\xBB\xBF")) mark_bytes_ = 3;
  if (!start.starts_with("\xFF\xFE") && !start.starts_with("\xFE\xFF")) return;
  iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InputError(path().string() + ": is UTF-16, which this system's iconv cannot read");
  }
  converter_.reset(converter);
}

std::string_view TextReader::next() {
  if (!converter_) return bytes_.next().substr(std::exchange(mark_bytes_, 0));
  for (;;) {
    // iconv leaves a character that the block's end has split, and may stop after an invalid one.
    if (unconverted_.size() < ByteReader::kBlockBytes) unconverted_ += bytes_.next();
    text_.resize(2 * unconverted_.size());
    char* in = unconverted_.data();
    char* out = text_.data();
    std::size_t in_left = unconverted_.size();
    std::size_t out_left = text_.size();
    iconv(converter_.get(), &in, &in_left, &out, &out_left);
    const std::size_t used = unconverted_.size() - in_left;
    unconverted_.erase(0, used);
    text_.resize(text_.size() - out_left);
    if (!text_.empty() || used == 0) return text_;
  }
}

}  // namespace ddpbench
