#include "results/io/json.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "results/schema/fields/field_kinds.hpp"
#include "results/schema/fields/result_fields.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMaxDepth = 32;

/// For a result whose samples are no images.
void clear_image_rates(Json& json) {
  if (json.is_primitive()) return;
  for (const auto& entry : json.items()) {
    if (const auto twin = name_for_images(entry.key())) json.at(*twin) = nullptr;
    clear_image_rates(entry.value());
  }
}

template <class T>
Json write(const T& value) {
  if constexpr (std::is_same_v<T, std::monostate>) {
    return nullptr;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(value));
  } else if constexpr (Optional<T> || Shared<T>) {
    return value ? write(*value) : Json();
  } else if constexpr (std::is_same_v<T, Setting>) {
    return std::visit([](const auto& held) { return write(held); }, value);
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(write(item));
    return list;
  } else {
    Json object = Json::object();
    const auto put = [&](std::string_view key, const auto& item) {
      if (const auto twin = name_for_images(key)) object[*twin] = write(item);
      object[std::string(key)] = write(item);
    };
    if constexpr (Map<T>) {
      for (const auto& [key, item] : value) put(key, item);
    } else if constexpr (std::is_same_v<T, Phases>) {
      for (const auto& [key, item] : value.seconds) put(key, item);
    } else if constexpr (std::is_same_v<T, Ledger>) {
      for (std::size_t i = 0; i < kPartCount; ++i) put(kPartNames[i], value.ms[i]);
    } else {
      fields(put, const_cast<T&>(value));  // `put` only reads.
    }
    if constexpr (std::is_same_v<T, Result>) {
      if (value.summary && value.summary->unit_name() != "images") clear_image_rates(object);
    } else if constexpr (std::is_same_v<T, Prediction>) {
      if (value.unit_name() != "images") clear_image_rates(object);
    }
    return object;
  }
}

void expect(bool holds, const std::string& where, std::string_view what) {
  if (!holds) throw InputError(fmt::format("field {} must be {}", in_quotes(where), what));
}

template <class T>
void read(const Json& json, T& value, const std::string& where);

template <class T>
void read_object(const Json& json, T& value, const std::string& where) {
  expect(json.is_object(), where, "an object");
  const auto below = [&](std::string_view key) {
    return where.empty() ? std::string(key) : fmt::format("{}.{}", where, key);
  };
  const auto get = [&]<class Item>(std::string_view key, Item& item) {
    auto found = json.find(std::string(key));
    if (const auto twin = name_for_images(key); twin && found == json.end()) {
      found = json.find(*twin);
    }
    if (found != json.end()) {
      read(*found, item, below(found.key()));
    } else {
      expect(MayBeAbsent<Item>, below(key), "present");
    }
  };
  if constexpr (Map<T>) {
    for (const auto& entry : json.items())
      read(entry.value(), value[entry.key()], below(entry.key()));
  } else if constexpr (std::is_same_v<T, Phases>) {
    for (const auto& entry : json.items()) {
      read(entry.value(), value.seconds.emplace_back(entry.key(), 0).second, below(entry.key()));
    }
  } else if constexpr (std::is_same_v<T, Ledger>) {
    for (std::size_t i = 0; i < kPartCount; ++i) get(kPartNames[i], value.ms[i]);
  } else {
    fields(get, value);
  }
}

Setting read_setting(const Json& json, const std::string& where) {
  expect(json.is_primitive(), where, "a single value");
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  return {};
}

template <class T>
void read(const Json& json, T& value, const std::string& where) {
  if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), where, "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    expect(json.is_number_integer() && json.get<double>() >= 0 &&
               json.get<double>() < static_cast<double>(std::numeric_limits<T>::max()),
           where, "a whole number that is not negative");
    value = json.get<T>();
  } else if constexpr (std::is_floating_point_v<T>) {
    expect(json.is_number(), where, "a number");
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(json.is_string(), where, "text");
    value = json.get<std::string>();
  } else if constexpr (std::is_enum_v<T>) {
    const auto& names = names_of(value);
    const auto found =
        std::find(names.begin(), names.end(), json.is_string() ? json.get<std::string>() : "");
    expect(found != names.end(), where, "one of " + join({names.begin(), names.end()}, ", "));
    value = static_cast<T>(found - names.begin());
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) read(json, value.emplace(), where);
  } else if constexpr (Shared<T>) {
    if (json.is_null()) return;
    auto held = std::make_shared<std::remove_const_t<typename T::element_type>>();
    read(json, *held, where);
    value = std::move(held);
  } else if constexpr (std::is_same_v<T, Setting>) {
    value = read_setting(json, where);
  } else if constexpr (List<T>) {
    expect(json.is_array(), where, "a list");
    if constexpr (Growing<T>) value.resize(json.size());
    expect(json.size() == value.size(), where, fmt::format("a list of {}", value.size()));
    for (std::size_t i = 0; i < value.size(); ++i) {
      read(json[i], value[i], fmt::format("{}[{}]", where, i));
    }
  } else {
    read_object(json, value, where);
  }
}

/// Refuses what would make parsing slow or deep: an ordered object takes quadratic time in its
/// keys.
Json parse_bounded(std::string_view text) {
  constexpr int kMaxKeys = 1000;
  std::array<int, kMaxDepth + 2> keys{};
  return Json::parse(text, [&](int depth, Json::parse_event_t event, Json& /*parsed*/) {
    if (depth > kMaxDepth) throw InputError(fmt::format("nested deeper than {} levels", kMaxDepth));
    const auto level = static_cast<std::size_t>(depth);
    if (event == Json::parse_event_t::object_start) keys.at(level + 1) = 0;
    if (event == Json::parse_event_t::key && ++keys.at(level) > kMaxKeys) {
      throw InputError(fmt::format("an object has more than {} fields", kMaxKeys));
    }
    return true;
  });
}

void check_version(const Json& json) {
  if (!json.is_object() || !json.contains("format_version")) {
    throw InputError("not a ddpbench result: it has no format_version");
  }
  int version = 0;
  read(json["format_version"], version, "format_version");
  expect(version >= 1, "format_version", "1 or more");
  if (version > kFormatVersion) {
    throw InputError(
        fmt::format("format version {} is newer than this ddpbench reads ({}): upgrade it", version,
                    kFormatVersion));
  }
}

}  // namespace

template <class Stored>
std::string to_json_text(const Stored& value) {
  return write(value).dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <class Stored>
Stored from_json_text(std::string_view text, const std::string& origin) {
  try {
    const Json json = parse_bounded(text);
    Stored value;
    if constexpr (requires { value.format_version; }) check_version(json);
    read(json, value, "");
    return value;
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError(
        fmt::format("{}: damaged JSON: {:.200}", origin, what.substr(what.find(' ') + 1)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", origin, error.what()));
  }
}

#define DDPBENCH_STORED(Type)                     \
  template std::string to_json_text(const Type&); \
  template Type from_json_text(std::string_view, const std::string&)

DDPBENCH_STORED(Result);
DDPBENCH_STORED(SweepIndex);
DDPBENCH_STORED(Inventory);
DDPBENCH_STORED(HostInfo);
DDPBENCH_STORED(RankCpus);
DDPBENCH_STORED(RankResult);
DDPBENCH_STORED(Profile);
DDPBENCH_STORED(RankFacts);
DDPBENCH_STORED(Settings);

}  // namespace ddpbench
