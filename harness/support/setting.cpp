#include "support/setting.hpp"

#include <fmt/core.h>

namespace ddpbench {

std::string to_text(const Setting& setting) {
  return std::visit(
      []<class Value>(const Value& value) -> std::string {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return "null";
        } else {
          return fmt::format("{}", value);
        }
      },
      setting);
}

}  // namespace ddpbench
