#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ddpbench {

/// Valid UTF-8 on one line, without control characters or marks that reorder text.
std::string printable(std::string_view text);

/// The number of characters. An invalid byte counts as one.
std::size_t length_of(std::string_view text);

/// The number of bytes in the first `length` characters.
std::size_t prefix_bytes(std::string_view text, std::size_t length);

}  // namespace ddpbench
