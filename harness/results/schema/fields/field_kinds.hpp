#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "results/schema/result.hpp"

// The kinds of member that a result can store. The JSON reader, the writer and the generator of the
// JSON Schema all tell them apart in this way.
namespace ddpbench {

template <class T>
concept Optional = requires(T value) {
  value.has_value();
};
template <class T>
concept Shared = requires(T value) {
  value.use_count();
};
template <class T>
concept Map = requires {
  typename T::mapped_type;
};
template <class T>
concept List = !std::is_same_v<T, std::string> && requires(T value) {
  value.front();
};
template <class T>
concept Growing = List<T> && requires(T value) {
  value.resize(0);
};
template <class T>
concept MayBeAbsent = Optional<T> || Shared<T> || Map<T> || Growing<T>;

constexpr const auto& names_of(Status /*unused*/) { return kStatusNames; }
constexpr const auto& names_of(Source /*unused*/) { return kSourceNames; }

/// A rate is stored under two names: samples_per_s, and images_per_s, which older versions read.
/// This gives the second name, or nothing for another field.
inline std::optional<std::string> name_for_images(std::string_view key) {
  if (!key.starts_with("samples_per_s")) return std::nullopt;
  return "images" + std::string(key.substr(std::string_view("samples").size()));
}

}  // namespace ddpbench
