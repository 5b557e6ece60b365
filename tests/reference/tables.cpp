#include "tests/reference/tables.hpp"

#include <fmt/core.h>

#include <map>
#include <vector>

#include "config/options.hpp"
#include "results/schema/caveats.hpp"
#include "support/text.hpp"

namespace ddpbench::reference {
namespace {

std::string code(const std::string& text) { return text.empty() ? "" : "`" + text + "`"; }

/// A field's schema without its "or null".
const Json& present(const Json& schema) {
  return schema.contains("anyOf") ? schema["anyOf"][0] : schema;
}

/// Writes a row per struct. A struct that appears again refers to its first row.
class FieldRows {
 public:
  explicit FieldRows(const Json& schema) : m_schema(schema) { add(schema, ""); }
  const std::string& text() const { return m_text; }

 private:
  void add(const Json& field, const std::string& path) {
    const Json& schema = present(field);
    if (schema.contains("items")) return add(schema["items"], path + "[]");
    if (!schema.contains("$ref")) return;
    const std::string pointer = schema["$ref"].get<std::string>().substr(1);
    const auto [first, is_new] = m_first_path.emplace(pointer, path);
    if (!is_new) return add_row(path, "The same as " + code(first->second));

    const Json& properties = m_schema.at(Json::json_pointer(pointer)).at("properties");
    std::vector<std::string> names;
    for (const auto& entry : properties.items()) {
      names.push_back(code(entry.key() + (present(entry.value()).contains("items") ? "[]" : "")));
    }
    add_row(path, join(names, ", "));
    for (const auto& entry : properties.items()) {
      add(entry.value(), path.empty() ? entry.key() : path + "." + entry.key());
    }
  }

  void add_row(const std::string& path, const std::string& names) {
    m_text += fmt::format("| {} | {} |\n", path.empty() ? "The top level" : code(path), names);
  }

  const Json& m_schema;
  std::map<std::string, std::string> m_first_path;
  std::string m_text;
};

}  // namespace

std::string option_table() {
  std::string table = "| Key | Default | Meaning | Takes |\n| --- | --- | --- | --- |\n";
  for (const Option& option : options()) {
    table += fmt::format("| {} | {} | {}.{} | {} |\n", code(option.key), code(option.default_text),
                         option.help, option.facts.whole_launch ? " It cannot be swept." : "",
                         option.kind.description);
  }
  return table;
}

std::string caveat_table() {
  std::string table = "| Caveat | Meaning |\n| --- | --- |\n";
  for (const auto& [name, explanation] : known_caveats()) {
    table += fmt::format("| `{}` | {} |\n", name, explanation);
  }
  return table;
}

std::string field_table(const Json& schema) {
  return "| Object | Its fields |\n| --- | --- |\n" + FieldRows(schema).text();
}

}  // namespace ddpbench::reference
