#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

// Tar archives (ustar, pax and GNU), read by offset so that a reader can start at any member.
namespace ddpbench {

inline constexpr std::size_t kTarBlock = 512;

/// The message is the reason, without the path.
class DamagedShardError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An archive, or a stretch of one that starts at a member.
struct TarBytes {
  std::uint64_t size;
  /// Is asked only for bytes within `size`. They are valid until the next call.
  std::function<std::string_view(std::uint64_t offset, std::size_t count)> read;
};

struct TarMember {
  std::string name;
  std::uint64_t begin = 0;  ///< Of its first header.
  std::uint64_t data = 0;
  std::uint64_t size = 0;
  std::uint64_t end = 0;  ///< After its padding.
};

/// Throws DamagedShardError.
class TarReader {
 public:
  explicit TarReader(const TarBytes& bytes) : bytes_(bytes) {}

  /// The next regular file. Nothing at the end marker, or at the end of the bytes.
  std::optional<TarMember> next();
  /// Checks, after the last member, that the archive ends as a whole one does.
  void require_end() const;

 private:
  void require_bytes(std::uint64_t count) const;

  const TarBytes& bytes_;
  std::uint64_t at_ = 0;
};

/// A member with its header and padding. The name must be shorter than 100 bytes.
std::string tar_member(std::string_view name, std::string_view content);
std::string tar_end();

}  // namespace ddpbench
