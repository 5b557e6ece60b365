#include "support/utf8.hpp"

#include <boost/locale/utf.hpp>
#include <iterator>

namespace ddpbench {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

/// Removes the first character from `text` and returns it, or '?' for an invalid byte.
char32_t take_character(std::string_view& text) {
  const char* next = text.data();
  const char32_t code = Utf8::decode(next, text.data() + text.size());
  const bool valid = boost::locale::utf::is_valid_codepoint(code);
  text.remove_prefix(valid ? static_cast<std::size_t>(next - text.data()) : 1);
  return valid ? code : U'?';
}

bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    Utf8::encode(is_control(code) ? U' ' : code, std::back_inserter(clean));
  }
  return clean;
}

std::size_t length_of(std::string_view text) {
  std::size_t length = 0;
  for (; !text.empty(); ++length) take_character(text);
  return length;
}

std::size_t prefix_bytes(std::string_view text, std::size_t length) {
  std::string_view rest = text;
  for (; length > 0 && !rest.empty(); --length) take_character(rest);
  return text.size() - rest.size();
}

}  // namespace ddpbench
