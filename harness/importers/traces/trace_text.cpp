#include "importers/traces/trace_text.hpp"

#include <algorithm>
#include <cctype>
#include <functional>

#include "importers/traces/trace_json.hpp"
#include "support/size_limit.hpp"

namespace ddpbench {
namespace {

/// A block's last bytes wait for the next block, as its end may have cut a fault in two.
constexpr std::size_t kHeldBack = 16;

void blank_control_characters(std::string& text) {
  // The compiler vectorises a loop of fixed length.
  constexpr std::size_t kStride = 64;
  const std::size_t length = text.size();
  text.append(kStride, ' ');
  auto* bytes = reinterpret_cast<unsigned char*>(text.data());
  for (std::size_t at = 0; at < length; at += kStride) {
    for (std::size_t i = 0; i < kStride; ++i) {
      bytes[at + i] = bytes[at + i] < ' ' ? ' ' : bytes[at + i];
    }
  }
  text.resize(length);
}

void fill_missing_values(std::string& text) {
  constexpr std::string_view kMissing = R"(Description": ,)";
  const std::boyer_moore_horspool_searcher searcher(kMissing.begin(), kMissing.end());
  for (auto at = text.begin(); (at = std::search(at, text.end(), searcher)) != text.end();) {
    at[kMissing.size() - 2] = '0';
  }
}

/// Whether the text after a backslash makes it an escape that a name needs. Surrogates are left
/// out, as a parser refuses one that stands alone.
bool is_escape(std::string_view after) {
  if (after.starts_with('"') || after.starts_with('\\') || after.starts_with('/')) return true;
  return after.size() >= 5 && after[0] == 'u' && after[1] != 'd' && after[1] != 'D' &&
         std::all_of(&after[1], &after[1] + 4, [](unsigned char c) { return std::isxdigit(c); });
}

/// Turns other backslashes before `end` into slashes. Returns the length of the text now checked.
std::size_t mend_backslashes(std::string& text, std::size_t end) {
  for (auto at = text.find('\\'); at < end; at = text.find('\\', at + 1)) {
    if (is_escape(std::string_view(text).substr(at + 1))) {
      end = std::max(end, ++at + 1);
    } else {
      text[at] = '/';
    }
  }
  return end;
}

}  // namespace

TraceText::TraceText(const std::filesystem::path& file) : reader_(ByteReader(file)) {
  size_within_limit(file, kLargestTrace);
}

std::string_view TraceText::next() {
  text_.erase(0, given_);
  bool at_end = false;
  while (!at_end && text_.size() <= kHeldBack) {
    const std::string_view block = reader_.next();
    if ((total_ += block.size()) > kLargestTrace) refuse_too_large(reader_.path(), kLargestTrace);
    text_ += block;
    at_end = block.empty();
  }
  blank_control_characters(text_);
  fill_missing_values(text_);
  given_ = mend_backslashes(text_, text_.size() - (at_end ? 0 : kHeldBack));
  return {text_.data(), given_};
}

}  // namespace ddpbench
