#include "engine/dist/job/message.hpp"

namespace ddpbench {

std::string to_message(const nlohmann::json& value) {
  std::string message;
  nlohmann::json::to_msgpack(value, message);
  return message;
}

nlohmann::json parse_message(const std::string& message) {
  return nlohmann::json::from_msgpack(message);
}

}  // namespace ddpbench
