#pragma once

#include <string>

#include "tests/reference/json_schema.hpp"

// The generated tables of docs/reference.md, as Markdown.
namespace ddpbench::reference {

std::string option_table();
std::string caveat_table();
/// A row for each object in result.json, with the names of its fields.
std::string field_table(const Json& schema);

}  // namespace ddpbench::reference
