#include "report/export/scrubber.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "support/text.hpp"

namespace ddpbench {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

bool is_one_of(std::string_view set, char c) { return set.find(c) != std::string_view::npos; }

/// Where the last name of an image in the line ends; 0 if there is none.
std::size_t end_of_last_image(std::string_view text) {
  const std::string line = lower(text.substr(0, text.find('\n')));
  std::size_t end = 0;
  for (const std::string_view extension : {".jpg", ".jpeg", ".png"}) {
    if (const auto at = line.rfind(extension); at != std::string::npos)
      end = std::max(end, at + extension.size());
  }
  return end;
}

/// A path may hold spaces and commas, as in "Doe, Jane", so it runs to the end of its clause. The
/// name of an image may hold anything.
std::size_t path_length(std::string_view text) {
  for (std::size_t at = end_of_last_image(text); at < text.size(); ++at) {
    for (const std::string_view end : {": ", "; ", " --", "\n"}) {
      if (text.substr(at).starts_with(end)) return at;
    }
  }
  return text.size();
}

bool starts_private_path(std::string_view text, char before) {
  if (!is_one_of(" \n\t='\"(`:,", before)) return false;
  if (text.starts_with("~/") || text.starts_with("./") || text.starts_with("../")) return true;
  if (text.size() < 2 || text[0] != '/' || text[1] == ' ') return false;
  if (text.starts_with("/dev/shm/")) return true;
  return !text.starts_with("/dev/") && !text.starts_with("/proc/") && !text.starts_with("/sys/");
}

bool precedes_a_path(std::string_view text) {
  return std::ranges::any_of(std::array{"=", "--data ", "class_map ", "weights "},
                             [&](const char* word) { return text.ends_with(word); });
}

std::size_t address_length(std::string_view text) {
  std::size_t at = 0;
  for (int part = 0; part < 4; ++part) {
    if (part > 0 && !text.substr(at++).starts_with('.')) return 0;
    const std::string_view next = text.substr(at, 4);
    const std::size_t digits = std::min(next.find_first_not_of("0123456789"), next.size());
    if (digits == 0 || digits > 3) return 0;
    at += digits;
  }
  return at;
}

std::size_t uuid_length(std::string_view text) {
  constexpr std::size_t kLength = 40;
  const bool prefixed = text.starts_with("GPU-") || text.starts_with("MIG-");
  if (!prefixed || text.size() < kLength) return 0;
  const std::string_view digits = text.substr(4, kLength - 4);
  return digits.find_first_not_of("0123456789abcdefABCDEF-") == std::string_view::npos ? kLength
                                                                                       : 0;
}

}  // namespace

const std::string& Scrubber::add(const std::string& name, const char* kind) {
  const auto [entry, added] = stand_ins_.try_emplace(name);
  if (added) entry->second = kind + std::to_string(++counts_[kind]);
  if (!name.empty()) lengths_.insert(name.size());
  return entry->second;
}

void Scrubber::add_host(const std::string& name) {
  if (name.empty()) return;
  const std::string stand_in = add(lower(name), "host");
  const std::string short_name = lower(name).substr(0, name.find('.'));
  if (short_name.empty() || address_length(name) > 0) return;
  stand_ins_.try_emplace(short_name, stand_in);
  lengths_.insert(short_name.size());
}

void Scrubber::add_user(const std::string& name) {
  if (!name.empty() && name != "root") add(lower(name), "user");
}

void Scrubber::add_name(const std::string& name, const char* kind) {
  if (!name.empty()) add(name, kind);
}

void Scrubber::keep(const std::string& model) {
  // Labels leave out the first word, which is the maker.
  for (const std::string& name : {model, model.substr(model.find(' ') + 1)}) {
    if (!name.empty() && stand_ins_.try_emplace(name, name).second) lengths_.insert(name.size());
  }
}

std::string Scrubber::add_path(const std::string& path) {
  const auto pieces = split(path, '/');
  for (std::size_t i = 0; i + 1 < pieces.size(); ++i) {
    if (pieces[i] == "home" || lower(pieces[i]) == "users") add_user(std::string(pieces[i + 1]));
  }
  std::string bare = path;
  while (bare.size() > 1 && bare.back() == '/') bare.pop_back();
  const std::string stand_in = add(bare, "/path");
  // Validation reads the val/ beside a train/.
  const std::size_t slash = bare.rfind('/');
  if (slash != std::string::npos && slash > 0 && lower(bare.substr(slash)) == "/train") {
    stand_ins_.try_emplace(bare.substr(0, slash), stand_in + "/..");
    lengths_.insert(slash);
  }
  return stand_in;
}

Scrubber::StandIns::const_iterator Scrubber::find(std::string_view name) const {
  if (const auto exact = stand_ins_.find(name); exact != stand_ins_.end()) return exact;
  const auto folded = stand_ins_.find(lower(name));
  const bool is_path = folded != stand_ins_.end() && folded->second.starts_with('/');
  return is_path ? stand_ins_.end() : folded;
}

Scrubber::Match Scrubber::known_at(std::string_view text, std::size_t at) const {
  for (const std::size_t length : lengths_) {
    const auto found = find(text.substr(at, length));
    if (found == stand_ins_.end() || found->first.size() != length) continue;
    const std::string_view before = text.substr(0, at);
    const std::string_view after = text.substr(at + length);
    if (!after.empty() && is_word_character(after[0])) continue;
    if (!found->second.starts_with('/')) return {length, found->second};
    if (after.starts_with("/,")) return {length + 1, found->second};
    if (after.starts_with('/')) return {length + path_length(after), found->second + "/..."};
    // A folder may be called `data`, which is also a word.
    const bool is_path = found->first.find_first_of("/.") != std::string::npos ||
                         precedes_a_path(before) || (at == 0 && after.starts_with(": ")) ||
                         (before.ends_with(" of ") && after.empty());
    const bool ends =
        after.empty() || after == "." || after.starts_with(". ") || is_one_of(" ,:;'\")", after[0]);
    if (is_path && ends) return {length, found->second};
  }
  return {};
}

std::string Scrubber::scrub(std::string_view text) const {
  std::string clean;
  for (std::size_t at = 0; at < text.size();) {
    const char before = at == 0 ? ' ' : text[at - 1];
    const std::string_view rest = text.substr(at);
    Match match;
    if (!is_word_character(before)) {
      match = known_at(text, at);
      if (match.length == 0) match = {uuid_length(rest), "GPU"};
      if (match.length == 0) match = {address_length(rest), "address"};
      if (match.length == 0 && starts_private_path(rest, before)) {
        match = {path_length(rest), "/..."};
      }
    }
    if (match.length == 0) match = {1, std::string(1, text[at])};
    clean += match.stand_in;
    at += match.length;
  }
  return clean;
}

}  // namespace ddpbench
