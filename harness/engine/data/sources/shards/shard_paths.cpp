#include "engine/data/sources/shards/shard_paths.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "engine/data/codecs/formats.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

using Paths = std::vector<fs::path>;

bool is_compressed_tar(const fs::path& path) {
  const std::string name = lower(path.filename().string());
  for (const char* ending : {".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst"}) {
    if (name.ends_with(ending)) return true;
  }
  return false;
}

bool is_plain_tar(const fs::path& path) { return lower(path.extension().string()) == ".tar"; }

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// Sorted. Empty for a folder that cannot be read.
Paths visible_entries(const fs::path& folder) {
  Paths entries;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    const fs::path name = entry.path().filename();
    if (!name.string().starts_with('.')) entries.push_back(folder / name);
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

bool holds_an_image(const fs::path& folder) {
  std::error_code error;
  constexpr auto kOptions = fs::directory_options::follow_directory_symlink |
                            fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator entry(folder, kOptions, error), end; !error && entry != end;
       entry.increment(error)) {
    if (format_named_by(entry->path().filename().string()) != nullptr) return true;
    constexpr int kDeepest = 8;  // Links may form a loop.
    if (entry.depth() == kDeepest) entry.disable_recursion_pending();
  }
  return false;
}

/// An image folder often still holds the archives that it was unpacked from, so images come first.
Paths shards_in_folder(const fs::path& folder) {
  const Paths entries = visible_entries(folder);
  Paths shards;
  for (const fs::path& entry : entries) {
    if (lower(entry.filename().string()) == "train" && is_folder(entry)) {
      if (Paths below = shards_in_folder(entry); !below.empty()) return below;
    }
    if (is_plain_tar(entry) || is_compressed_tar(entry)) shards.push_back(entry);
  }
  if (shards.empty() || std::ranges::any_of(entries, holds_an_image)) return {};
  std::erase_if(shards, is_folder);
  if (std::ranges::any_of(shards, is_plain_tar)) std::erase_if(shards, is_compressed_tar);
  return shards;
}

/// Where the shard's name has `word`, with no letter on either side.
std::optional<std::size_t> place_of_word(const fs::path& shard, std::string_view word) {
  const std::string name = ' ' + lower(shard.filename().string()) + ' ';
  const auto is_letter = [&](std::size_t i) {
    return std::isalpha(static_cast<unsigned char>(name[i])) != 0;
  };
  for (auto at = name.find(word); at != std::string::npos; at = name.find(word, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) return at - 1;
  }
  return std::nullopt;
}

constexpr std::string_view kValidationWords[] = {"val", "validation", "valid"};

bool is_held_out_shard(const fs::path& shard) {
  const auto has = [&](std::string_view word) { return place_of_word(shard, word).has_value(); };
  return !is_training_shard(shard) && (has("test") || std::ranges::any_of(kValidationWords, has));
}

void require_shard_limit(std::size_t count, const std::string& pattern) {
  if (count <= kMostShards) return;
  throw InputError(fmt::format("{}: names more shards than the limit of {}", pattern, kMostShards));
}

/// What may stand for "000..123" or "a,b". Empty for any other text, which stays as it is.
std::vector<std::string> brace_choices(std::string_view inside, const std::string& pattern) {
  std::vector<std::string> choices;
  const std::size_t dots = inside.find("..");
  if (inside.find(',') != std::string_view::npos) {
    for (const std::string_view choice : split(inside, ',')) choices.emplace_back(choice);
  } else if (dots != std::string_view::npos) {
    const std::string_view from = inside.substr(0, dots);
    const std::string_view to = inside.substr(dots + 2);
    const std::int64_t first = parse_integer(from).value_or(-1);
    const std::int64_t last = parse_integer(to).value_or(-1);
    if (first < 0 || last < 0) return {};
    const auto padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
    const std::size_t width = padded(from) || padded(to) ? std::max(from.size(), to.size()) : 1;
    const auto count = static_cast<std::size_t>(std::abs(last - first)) + 1;
    require_shard_limit(count, pattern);
    for (std::size_t i = 0; i < count; ++i) {
      choices.push_back(fmt::format("{:0{}}", std::min(first, last) + i, width));
    }
  }
  return choices;
}

std::vector<std::string> expand_braces(const std::string& pattern) {
  std::vector<std::string> names{""};
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::size_t closing = rest.find('}');
    const std::size_t opening = rest.substr(0, closing).rfind('{');
    const bool braces = closing != std::string_view::npos && opening != std::string_view::npos;
    const std::string_view piece = rest.substr(0, braces ? closing + 1 : rest.size());
    rest.remove_prefix(piece.size());
    std::vector<std::string> choices;
    if (braces) choices = brace_choices(piece.substr(opening + 1, closing - opening - 1), pattern);
    const std::string before(choices.empty() ? piece : piece.substr(0, opening));
    if (choices.empty()) choices = {""};
    require_shard_limit(names.size() * choices.size(), pattern);
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& choice : choices) longer.push_back(name + before + choice);
    }
    names = std::move(longer);
  }
  return names;
}

Paths shards_in_pattern(const std::string& pattern) {
  if (is_there(pattern)) return {pattern};
  if (pattern.find("://") != std::string::npos || pattern.starts_with("pipe:")) {
    throw InputError(pattern + ": shards must be files, so mount the storage or copy them");
  }
  Paths shards;
  for (const fs::path name : expand_braces(pattern)) {
    const std::size_t earlier = shards.size();
    if (name.filename().string().find_first_of("*?[") != std::string::npos) {
      for (const fs::path& entry : visible_entries(name.parent_path())) {
        if (fnmatch(name.filename().c_str(), entry.filename().c_str(), 0) == 0) {
          shards.push_back(entry);
        }
      }
    } else if (is_there(name)) {
      shards.push_back(name);
    }
    if (shards.size() == earlier) throw InputError(name.string() + ": there is no such shard");
  }
  std::sort(shards.begin(), shards.end());
  shards.erase(std::unique(shards.begin(), shards.end()), shards.end());
  return shards;
}

}  // namespace

bool names_shards(const std::string& data) {
  if (is_folder(data)) return !shards_in_folder(data).empty();
  return is_plain_tar(data) || is_compressed_tar(data) || lower(data).ends_with(".tar}");
}

std::vector<fs::path> find_shards(const std::string& data) {
  const bool folder = is_folder(data);
  Paths shards = folder ? shards_in_folder(data) : shards_in_pattern(data);
  if (folder && std::ranges::any_of(shards, is_training_shard)) {
    std::erase_if(shards, is_held_out_shard);
  }
  if (shards.empty()) throw InputError(data + ": holds no shards");
  if (const auto packed = std::ranges::find_if(shards, is_compressed_tar); packed != shards.end()) {
    throw InputError(packed->string() + ": a shard must be a plain .tar file, so decompress it");
  }
  return shards;
}

bool is_training_shard(const fs::path& shard) { return place_of_word(shard, "train").has_value(); }

std::optional<fs::path> validation_shards(const fs::path& training_shard) {
  const auto at = place_of_word(training_shard, "train");
  if (!at) return std::nullopt;
  const std::string prefix = training_shard.filename().string().substr(0, *at);
  for (const fs::path& entry : visible_entries(training_shard.parent_path())) {
    const std::string name = entry.filename().string();
    if (!is_plain_tar(entry) || !name.starts_with(prefix)) continue;
    for (const std::string_view word : kValidationWords) {
      if (place_of_word(entry, word) != at) continue;
      return entry.parent_path() /
             (name.substr(0, *at + word.size()) + '*' + entry.extension().string());
    }
  }
  return std::nullopt;
}

}  // namespace ddpbench
