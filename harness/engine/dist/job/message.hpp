#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

// What ranks tell each other is a JSON value. It travels in MessagePack, a binary form of JSON,
// because JSON text can hold neither a loss that is NaN nor a file name that is not UTF-8.
//
// NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, fields...) lets a struct be sent.
namespace ddpbench {

class Rendezvous;

std::string to_message(const nlohmann::json& value);
nlohmann::json parse_message(const std::string& message);

template <class Value>
Value from_message(const std::string& message) {
  return parse_message(message).get<Value>();
}

std::vector<std::string> all_gather_messages(Rendezvous& rendezvous, const nlohmann::json& own);

/// Every rank's value, by rank.
template <class Value>
std::vector<Value> all_gather_values(Rendezvous& rendezvous, const Value& own) {
  std::vector<Value> all;
  for (const std::string& message : all_gather_messages(rendezvous, own)) {
    all.push_back(from_message<Value>(message));
  }
  return all;
}

}  // namespace ddpbench
