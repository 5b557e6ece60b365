#include "cli/pip_installation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// Holds VERSION-DIGEST.
constexpr const char* kEngineNameFile = "engine-name.txt";

[[noreturn]] void replace_process(CommandLine words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  throw std::runtime_error(fmt::format("cannot start {}: {}", words[0], std::strerror(errno)));
}

}  // namespace

PipInstallation::PipInstallation(fs::path sources)
    : sources_(std::move(sources)),
      engine_folder_(fs::absolute(cache_folder() / "engines" /
                                  trim(read_file(sources_ / kEngineNameFile, kMiB)))) {}

std::optional<PipInstallation> PipInstallation::find() {
  std::error_code ignored;
  const fs::path prefix = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  const fs::path sources = prefix / "share/ddpbench";
  if (!fs::exists(sources / kEngineNameFile, ignored)) return std::nullopt;
  return PipInstallation(sources);
}

std::string PipInstallation::source_digest() const {
  const std::string name = engine_folder_.filename().string();
  return name.substr(name.rfind('-') + 1);
}

std::optional<std::string> PipInstallation::engine_problem() const {
  // launch/setup/engine.sh ends by linking to LibTorch's version header, and by copying it.
  const fs::path then = engine_folder_ / "torch-version.h";
  const fs::path now = engine_folder_ / "torch-version.link";
  std::error_code ignored;
  if (!fs::exists(then, ignored) || !fs::exists(engine_folder_ / "ddpbench", ignored)) {
    return fmt::format("Run `ddpbench setup` once, to build it in {}.", engine_folder_.string());
  }
  if (!fs::exists(now, ignored) || read_file(now, kMiB) != read_file(then, kMiB)) {
    return "The PyTorch that it was built with has been changed or removed. Run `ddpbench setup` "
           "again.";
  }
  return std::nullopt;
}

void PipInstallation::build_engine() const {
  setenv("DDPBENCH_BUILD", engine_folder_.c_str(), 1);
  replace_process({"bash", (sources_ / "launch/setup/engine.sh").string()});
}

void PipInstallation::start_engine(CommandLine words) const {
  // The manual's configs/NAME.yaml works in any folder. The user's own file comes first.
  std::error_code ignored;
  for (std::string& word : words) {
    if (word.starts_with("configs/") && !fs::exists(word, ignored) &&
        fs::is_regular_file(sources_ / word, ignored)) {
      word = (sources_ / word).string();
    }
  }
  words[0] = (engine_folder_ / "ddpbench").string();
  replace_process(std::move(words));
}

}  // namespace ddpbench
