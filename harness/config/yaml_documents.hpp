#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace ddpbench {

/// YAML::LoadAll, but with an end and a plain message for any text. Throws YAML::Exception.
std::vector<YAML::Node> load_yaml_documents(const std::string& text);

}  // namespace ddpbench
