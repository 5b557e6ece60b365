#include "watch/job_command.hpp"

#include <unistd.h>

#include <cstdio>
#include <map>
#include <memory>

#include "support/errors.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Variables = std::map<std::string, std::string>;

/// The packaged program is started with LibTorch on its library path. The job gets the user's own.
constexpr const char* kUserLibraryPath = "DDPBENCH_USER_LD_LIBRARY_PATH";

Variables user_environment() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string::npos) variables[text.substr(0, equals)] = text.substr(equals + 1);
  }
  if (const auto own = variables.extract(kUserLibraryPath)) {
    variables["LD_LIBRARY_PATH"] = own.mapped();
    if (own.mapped().empty()) variables.erase("LD_LIBRARY_PATH");
  }
  return variables;
}

bool is_open_mpi(const std::string& program) {
  const std::string name = std::filesystem::path(program).filename().string();
  if (!name.starts_with("mpirun") && !name.starts_with("mpiexec")) return false;
  std::FILE* output = popen((as_shell_line({program}) + " --version 2>&1 </dev/null").c_str(), "r");
  if (output == nullptr) return false;
  std::string version(256, '\0');
  version.resize(std::fread(version.data(), 1, version.size(), output));
  pclose(output);
  return version.find("Open MPI") != std::string::npos ||
         version.find("OpenRTE") != std::string::npos;
}

}  // namespace

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

JobCommand with_python_path(std::vector<std::string> words,
                            const std::filesystem::path& python_folder) {
  if (python_folder.string().find(':') != std::string::npos) {
    throw InputError(
        "PYTHONPATH cannot hold a path with a colon; choose another folder with --out");
  }
  Variables variables = user_environment();
  std::string& path = variables["PYTHONPATH"];
  path = python_folder.string() + (path.empty() ? "" : ":" + path);
  // srun and MPICH pass the whole environment to other hosts. Open MPI must be told what to pass,
  // and refuses to be told in both of these ways at once.
  if (is_open_mpi(words.front())) {
    if (const auto list = variables.find("OMPI_MCA_mca_base_env_list"); list != variables.end()) {
      list->second += ";PYTHONPATH";
    } else if (join(words, " ").find("mca_base_env_list") == std::string::npos) {
      words.insert(words.begin() + 1, {"-x", "PYTHONPATH"});
    }
  }
  JobCommand command{std::move(words)};
  for (const auto& [name, value] : variables) command.environment.push_back(name + "=" + value);
  return command;
}

}  // namespace ddpbench
