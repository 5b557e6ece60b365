#include "support/shell.hpp"

#include "support/text.hpp"

namespace ddpbench {

std::string as_shell_line(const std::vector<std::string>& words) {
  constexpr const char* kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  std::vector<std::string> shown;
  for (const std::string& word : words) {
    if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) {
      shown.push_back(word);
      continue;
    }
    std::string& text = shown.emplace_back("'");
    for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
    text += '\'';
  }
  return join(shown, " ");
}

}  // namespace ddpbench
