#include "config/config_text.hpp"

#include <yaml-cpp/yaml.h>

namespace ddpbench {

std::string config_text(const Settings& settings, const std::string& comment) {
  YAML::Emitter yaml;
  yaml << YAML::Comment(comment) << YAML::BeginMap;
  for (const auto& [key, value] : settings) {
    if (value == Setting()) continue;
    yaml << YAML::Key << key << YAML::Value;
    if (std::holds_alternative<std::string>(value)) yaml << YAML::DoubleQuoted;
    yaml << to_text(value);
  }
  yaml << YAML::EndMap;
  return std::string(yaml.c_str()) + '\n';
}

}  // namespace ddpbench
