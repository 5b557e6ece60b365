#include "tests/reference/json_schema.hpp"

#include <fmt/core.h>

#include <boost/core/demangle.hpp>
#include <vector>

#include "results/schema/fields/field_kinds.hpp"
#include "results/schema/fields/result_fields.hpp"
#include "support/text.hpp"

namespace ddpbench::reference {
namespace {

Json of_type(const Json& type) { return {{"type", type}}; }

Json or_null(Json schema) {
  if (schema.contains("type") && schema["type"].is_string()) {
    schema["type"] = Json::array({schema["type"], "null"});
    return schema;
  }
  return {{"anyOf", Json::array({schema, of_type("null")})}};
}

template <class T>
Json describe(Json& definitions);

template <class T>
Json describe_struct(Json& definitions) {
  Json properties = Json::object();
  Json required = Json::array();
  const auto add = [&]<class Item>(std::string_view key, const Item& /*unused*/) {
    // An older result has only images_per_s, and one that counts no images has null there.
    if (const auto twin = name_for_images(key)) {
      const Json rate = describe<Item>(definitions);
      properties[*twin] = Optional<Item> ? rate : or_null(rate);
    } else if (!MayBeAbsent<Item>) {
      required.push_back(key);
    }
    properties[std::string(key)] = describe<Item>(definitions);
  };
  T value{};
  if constexpr (std::is_same_v<T, Ledger>) {
    for (std::size_t i = 0; i < kPartCount; ++i) add(kPartNames[i], value.ms[i]);
  } else {
    fields(add, value);
  }
  const std::string qualified = boost::core::demangle(typeid(T).name());
  const std::string name = qualified.substr(qualified.rfind(':') + 1);
  definitions[name] = {{"type", "object"}, {"required", required}, {"properties", properties}};
  return {{"$ref", "#/$defs/" + name}};
}

template <class T>
Json describe(Json& definitions) {
  if constexpr (std::is_same_v<T, bool>) {
    return of_type("boolean");
  } else if constexpr (std::is_integral_v<T>) {
    return {{"type", "integer"}, {"minimum", 0}};
  } else if constexpr (std::is_floating_point_v<T>) {
    return of_type("number");
  } else if constexpr (std::is_same_v<T, std::string>) {
    return of_type("string");
  } else if constexpr (std::is_enum_v<T>) {
    return {{"enum", names_of(T{})}};
  } else if constexpr (Optional<T> || Shared<T>) {
    return or_null(describe<std::remove_cvref_t<decltype(*T{})>>(definitions));
  } else if constexpr (std::is_same_v<T, Setting>) {
    return of_type(Json::array({"boolean", "number", "string", "null"}));
  } else if constexpr (List<T>) {
    Json list = {{"type", "array"}, {"items", describe<typename T::value_type>(definitions)}};
    if constexpr (!Growing<T>) list["minItems"] = list["maxItems"] = std::tuple_size_v<T>;
    return list;
  } else if constexpr (Map<T>) {
    return {{"type", "object"},
            {"additionalProperties", describe<typename T::mapped_type>(definitions)}};
  } else if constexpr (std::is_same_v<T, Phases>) {
    return {{"type", "object"}, {"additionalProperties", of_type("number")}};
  } else {
    return describe_struct<T>(definitions);
  }
}

std::string indented(const Json& json, std::size_t depth) {
  constexpr std::size_t kDepthOfAField = 4;  // $defs, the struct, properties, the field
  if (!json.is_object() || depth == kDepthOfAField) return json.dump();
  const std::string margin(2 * depth, ' ');
  std::vector<std::string> lines;
  for (const auto& entry : json.items()) {
    lines.push_back(
        fmt::format("{}  \"{}\": {}", margin, entry.key(), indented(entry.value(), depth + 1)));
  }
  return "{\n" + join(lines, ",\n") + "\n" + margin + "}";
}

}  // namespace

Json result_schema() {
  Json definitions = Json::object();
  const Json root = describe<Result>(definitions);
  return {
      {"$schema", "https://json-schema.org/draft/2020-12/schema"},
      {"title", "ddpbench result.json"},
      {"description", "Generated from the program's field lists. Later versions may add fields."},
      {"$ref", root.at("$ref")},
      {"$defs", definitions}};
}

std::string schema_text(const Json& schema) { return indented(schema, 0) + "\n"; }

}  // namespace ddpbench::reference
