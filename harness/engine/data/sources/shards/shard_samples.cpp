#include "engine/data/sources/shards/shard_samples.hpp"

#include <nlohmann/json.hpp>

#include "engine/data/codecs/formats.hpp"
#include "engine/data/sources/image_file.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLongestLabelMember = kMiB;

std::optional<int> as_label(std::optional<std::int64_t> number) {
  if (!number || *number < 0 || *number > kHighestShardLabel) return std::nullopt;
  return static_cast<int>(*number);
}

std::optional<int> label_in_text(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return as_label(parse_integer(trim(text)));
}

std::optional<int> label_in_json(std::string_view text) {
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  for (const char* key : {"label", "cls"}) {
    const auto found = json.find(key);
    if (found != json.end() && found->is_number_integer()) {
      return as_label(found->get<std::int64_t>());
    }
  }
  return std::nullopt;
}

/// The members of one sample, as they arrive.
struct OpenSample {
  std::string key;
  ShardSample sample;
  std::size_t images = 0;
  std::optional<TarMember> json;

  void add(TarMember member, const TarBytes& bytes) {
    const std::string extension = lower(std::string_view(member.name).substr(key.size() + 1));
    sample.end = member.end;
    if (format_named_by(member.name) != nullptr || extension == "gif" || extension == "avif") {
      if (images++ == 0) sample.image = std::move(member);
    } else if (member.size > kLongestLabelMember) {
      return;
    } else if (extension == "cls" || extension == "cls2" || extension == "class") {
      sample.label = label_in_text(bytes.read(member.data, member.size));
    } else if (extension == "json") {
      json = std::move(member);
    }
  }
};

}  // namespace

ShardOmissions walk_shard(const TarBytes& bytes, bool whole,
                          const std::function<void(ShardSample&&)>& visit) {
  ShardOmissions omitted;
  OpenSample current;
  const auto finish = [&] {
    ShardSample& sample = current.sample;
    if (current.key.empty()) return;
    if (current.images == 0) {
      ++omitted.without_image;
    } else if (sample.end - sample.begin > kMaxImageBytes) {
      ++omitted.too_large;
    } else {
      omitted.further_images += current.images - 1;
      if (!sample.label && current.json) {
        sample.label = label_in_json(bytes.read(current.json->data, current.json->size));
      }
      visit(std::move(sample));
    }
  };
  TarReader reader(bytes);
  while (auto member = reader.next()) {
    const std::size_t base = member->name.rfind('/') + 1;
    const std::size_t dot = member->name.find('.', base);
    if (dot == std::string::npos || dot == base) continue;  // Such as macOS's ._a.jpg
    if (member->name.compare(0, dot, current.key) != 0) {
      finish();
      current = {.key = member->name.substr(0, dot), .sample = {.begin = member->begin}};
    }
    current.add(std::move(*member), bytes);
  }
  finish();
  if (whole) reader.require_end();
  return omitted;
}

}  // namespace ddpbench
