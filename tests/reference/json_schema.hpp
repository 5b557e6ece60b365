#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ddpbench::reference {

using Json = nlohmann::ordered_json;

/// The JSON Schema of result.json, derived from the field lists that the reader and writer walk.
/// Each struct is an entry of `$defs`, under its C++ name.
Json result_schema();

/// The schema with one field per line, so that a new field is a change of one line.
std::string schema_text(const Json& schema);

}  // namespace ddpbench::reference
