#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace ddpbench {

/// Replaces private words in text. A name always gets the same stand-in, such as host2 or /path1,
/// so that what was equal stays equal.
class Scrubber {
 public:
  void add_host(const std::string& name);
  void add_user(const std::string& name);
  /// Any other name, which becomes `kind` and a number.
  void add_name(const std::string& name, const char* kind);
  /// Keeps a GPU model's name whole, as a host may be called after it.
  void keep(const std::string& model);
  /// Returns the stand-in. Also learns the user's name from a path under /home or /users.
  std::string add_path(const std::string& path);

  /// Replaces those names, and any other absolute path, IPv4 address or GPU UUID. Paths under /dev,
  /// /proc and /sys stay, as advice names them.
  std::string scrub(std::string_view text) const;

 private:
  struct Match {
    std::size_t length = 0;
    std::string stand_in;
  };
  using StandIns = std::map<std::string, std::string, std::less<>>;

  const std::string& add(const std::string& name, const char* kind);
  /// Letter case counts in a path, and not in the name of a host or user.
  StandIns::const_iterator find(std::string_view name) const;
  Match known_at(std::string_view text, std::size_t at) const;

  StandIns stand_ins_;
  std::set<std::size_t, std::greater<>> lengths_;
  std::map<std::string, int> counts_;
};

}  // namespace ddpbench
