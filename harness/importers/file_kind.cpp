#include "importers/file_kind.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// A cut may fall within a number or a word, and the parser then complains a little early.
constexpr std::size_t kLongestCutToken = 8;
constexpr std::size_t kBinarySample = 4096;

/// Keeps nothing but the place of the first error.
struct JsonCheck : nlohmann::json::json_sax_t {
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return true; }
  bool key(string_t& /*name*/) override { return true; }
  bool end_object() override { return true; }
  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_array() override { return true; }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    error_at = position;
    return false;
  }

  std::size_t error_at = 0;
};

/// Whether all of `text` is one JSON value, or the start of one.
bool starts_one_json_value(std::string_view text) {
  JsonCheck check;
  return nlohmann::json::sax_parse(text, &check) || check.error_at + kLongestCutToken > text.size();
}

}  // namespace

FileKind kind_of_file(std::string_view start) {
  const std::string_view sample = start.substr(0, kBinarySample);
  const auto controls = std::ranges::count_if(
      sample, [](unsigned char c) { return c < '\a' || (c > '\r' && c < '\x1b'); });
  if (25 * controls > std::ssize(sample)) return FileKind::binary;
  const std::string_view text = trim(start);
  if (text.starts_with('{') && contains(text, "\"format_version\"")) return FileKind::result;
  const bool opens_json = text.starts_with('{') || text.starts_with('[');
  return opens_json && starts_one_json_value(text) ? FileKind::other_json : FileKind::log;
}

}  // namespace ddpbench
