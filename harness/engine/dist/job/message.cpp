#include "engine/dist/job/message.hpp"

#include "engine/dist/job/rendezvous.hpp"

namespace ddpbench {

std::string to_message(const nlohmann::json& value) {
  std::string message;
  nlohmann::json::to_msgpack(value, message);
  return message;
}

nlohmann::json parse_message(const std::string& message) {
  return nlohmann::json::from_msgpack(message);
}

std::vector<std::string> all_gather_messages(Rendezvous& rendezvous, const nlohmann::json& own) {
  return rendezvous.all_gather(to_message(own));
}

}  // namespace ddpbench
