#include "engine/data/sources/shards/tar.hpp"

#include <fmt/core.h>

#include <charconv>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

struct TarField {
  std::size_t offset, size;
};
constexpr TarField kTarName{0, 100}, kTarMode{100, 8}, kTarSize{124, 12}, kTarChecksum{148, 8},
    kTarType{156, 1}, kTarMagic{257, 8}, kTarPrefix{345, 155};
constexpr std::size_t kLongestTarExtension = kMiB;
/// Writers pad an archive to whole records, usually of 10 KiB.
constexpr std::size_t kLongestTarPadding = kMiB + 2 * kTarBlock;

std::string_view up_to_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

std::string_view tar_text(std::string_view header, TarField field) {
  return up_to_zero(header.substr(field.offset, field.size));
}

std::optional<std::uint64_t> tar_number(std::string_view header, TarField field) {
  std::uint64_t value = 0;
  if (header[field.offset] == '\x80') {  // GNU's binary form, for sizes from 8 GiB.
    for (const char byte : header.substr(field.offset + 1, field.size - 1)) {
      value = value << 8U | static_cast<unsigned char>(byte);
    }
    return value;
  }
  const std::string_view digits = trim(tar_text(header, field));
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, 8);
  if (!digits.empty() && (error != std::errc() || end != digits.data() + digits.size())) return {};
  return value;
}

std::uint64_t tar_checksum(std::string_view header) {
  std::uint64_t sum = ' ' * kTarChecksum.size;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  for (const char byte : header.substr(kTarChecksum.offset, kTarChecksum.size)) {
    sum -= static_cast<unsigned char>(byte);
  }
  return sum;
}

std::uint64_t in_tar_blocks(std::uint64_t size) {
  return (size + kTarBlock - 1) / kTarBlock * kTarBlock;
}

bool is_all_zero(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

std::string name_in_tar_header(std::string_view header) {
  const std::string name(tar_text(header, kTarName));
  const std::string prefix(tar_text(header, kTarPrefix));
  return tar_text(header, kTarMagic) == "ustar" && !prefix.empty() ? prefix + '/' + name : name;
}

/// The records read "LENGTH KEY=VALUE\n".
std::optional<std::string_view> pax_value(std::string_view records, std::string_view key) {
  while (!records.empty()) {
    const std::size_t blank = records.find(' ');
    const auto length =
        static_cast<std::size_t>(parse_integer(records.substr(0, blank)).value_or(0));
    if (length > records.size() || length < 2 || blank > length - 2) break;
    const std::string_view record = records.substr(blank + 1, length - blank - 2);
    if (record.starts_with(key) && record.substr(key.size()).starts_with('=')) {
      return record.substr(key.size() + 1);
    }
    records.remove_prefix(length);
  }
  return std::nullopt;
}

}  // namespace

void TarReader::require_bytes(std::uint64_t count) const {
  if (count <= bytes_.size - at_) return;
  throw DamagedShardError(bytes_.size == 0 ? "it is empty"
                                           : fmt::format("it is cut off at byte {}", bytes_.size));
}

std::optional<TarMember> TarReader::next() {
  TarMember member{.begin = at_};
  std::int64_t extended_size = -1;
  while (at_ < bytes_.size) {
    require_bytes(kTarBlock);
    const std::string_view header = bytes_.read(at_, kTarBlock);
    if (is_all_zero(header)) break;
    const auto size = tar_number(header, kTarSize);
    const char type = header[kTarType.offset];
    const bool extension = type == 'x' || type == 'L' || type == 'K';
    if (!size || tar_number(header, kTarChecksum) != tar_checksum(header) ||
        (extension && *size > kLongestTarExtension)) {
      throw DamagedShardError(at_ > 0 ? fmt::format("the header at byte {} is damaged", at_)
                              : header.starts_with("\x1F\x8B") ? "it is gzipped, so unpack it"
                                                               : "it is not a tar file");
    }
    if (!extension && member.name.empty()) member.name = name_in_tar_header(header);
    member.size = extension || extended_size < 0 ? *size : extended_size;
    member.data = at_ += kTarBlock;
    require_bytes(member.size);  // A huge size would overflow in the next line.
    require_bytes(in_tar_blocks(member.size));
    member.end = at_ += in_tar_blocks(member.size);

    if (type == '0' || type == '\0' || type == '7') return member;
    if (type == 'L') {
      member.name = up_to_zero(bytes_.read(member.data, member.size));
    } else if (type == 'x') {
      const std::string_view records = bytes_.read(member.data, member.size);
      member.name = pax_value(records, "path").value_or("");
      extended_size = parse_integer(pax_value(records, "size").value_or("")).value_or(-1);
    } else if (!extension) {
      member = {.begin = at_};  // A folder or a link.
      extended_size = -1;
    }
  }
  return std::nullopt;
}

void TarReader::require_end() const {
  require_bytes(kTarBlock);
  const std::uint64_t rest = bytes_.size - at_;
  if (rest > kLongestTarPadding || !is_all_zero(bytes_.read(at_, rest))) {
    throw DamagedShardError(fmt::format("its members end at byte {} of {}", at_, bytes_.size));
  }
}

std::string tar_member(std::string_view name, std::string_view content) {
  std::string member(kTarBlock, '\0');
  const auto set = [&](TarField field, std::string_view text) {
    text.copy(&member[field.offset], field.size);
  };
  set(kTarName, name);
  set(kTarMode, "0000644");
  set(kTarSize, fmt::format("{:011o}", content.size()));
  set(kTarType, "0");
  set(kTarMagic, "ustar  ");
  set(kTarChecksum, fmt::format("{:06o}", tar_checksum(member)));
  member.append(content).resize(kTarBlock + in_tar_blocks(content.size()));
  return member;
}

std::string tar_end() { return std::string(2 * kTarBlock, '\0'); }

}  // namespace ddpbench
