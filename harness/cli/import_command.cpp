#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "cli/log_flags.hpp"
#include "importers/inputs.hpp"
#include "importers/traces/traces.hpp"
#include "report/terminal/result_text.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

struct ImportRequest {
  std::vector<std::string> paths;
  std::optional<std::string> out;
  ImportOptions options;
};

/// An import replaces nothing, not even the steps that a killed job left.
void check_unused(const fs::path& folder) {
  check_output_folder(folder);
  for (const char* name : {kResultFile, kStepsFile, "run-1"}) {
    std::error_code ignored;
    if (!fs::exists(folder / name, ignored)) continue;
    throw InputError(fmt::format("{}: already holds {}; choose another folder with --out",
                                 folder.string(), name));
  }
}

/// Saves all of the results or none, so that the same command works once the disk has room.
void save_all(const ResultSet& set, const fs::path& root, const std::vector<fs::path>& folders) {
  std::size_t claimed = 0;
  try {
    for (const StoredResult& stored : set.results) {
      ResultWriter writer(folders[claimed], /*with_host_wait=*/!stored.steps.empty());
      ++claimed;
      writer.append(stored.steps);
      writer.write(stored.result);
    }
  } catch (const std::exception&) {
    std::error_code ignored;
    for (std::size_t i = 0; i < claimed; ++i) {
      for (const char* name : {kResultFile, kStepsFile}) fs::remove(folders[i] / name, ignored);
    }
    for (const fs::path& folder : folders) {
      if (folder != root && fs::is_directory(folder, ignored))
        fs::remove(folder, ignored);  // If empty.
    }
    throw;
  }
}

/// A folder of logs gives a folder for each, and a log of several runs gives one for each run.
fs::path folder_of(const StoredResult& stored, const ResultSet& set, const ImportRequest& request) {
  if (stored.result.traced) return {};
  fs::path folder = stored.origin == fs::path(request.paths[0]) ? "" : stored.origin.filename();
  const auto run = stored.result.imported ? stored.result.imported->run : std::nullopt;
  const std::size_t digits = std::to_string(set.results.size() + set.notes.size()).size();
  return run ? folder / fmt::format("run-{:0{}}", *run, digits) : folder;
}

ResultSet read_request(const ImportRequest& request) {
  const std::vector<fs::path> paths(request.paths.begin(), request.paths.end());
  if (paths.size() > 1 || holds_only_traces(paths[0])) return read_traces(paths, request.options);
  return read_log(paths[0], request.options);
}

int import_log(const ImportRequest& request) {
  if (request.out && request.out->empty()) throw InputError("--out needs a folder's name");
  const ResultSet set = read_request(request);
  for (const std::string& note : set.notes) log::warn(note);
  const fs::path root = request.out ? fs::path(*request.out) : create_default_folder("import");
  check_unused(root);
  std::vector<fs::path> folders;
  for (const StoredResult& stored : set.results) {
    const fs::path own = folder_of(stored, set, request);
    check_unused(folders.emplace_back(own.empty() ? root : root / own));
  }
  save_all(set, root, folders);
  for (std::size_t i = 0; i < folders.size(); ++i) {
    fmt::print("{}{}", i == 0 ? "" : "\n", render_run_text(set.results[i].result));
  }
  std::fflush(stdout);
  log::info("saved in " + root.string());
  return kExitDone;
}

}  // namespace

Command add_import_command(CLI::App& app) {
  const auto request = std::make_shared<ImportRequest>();
  CLI::App* parser =
      app.add_subcommand("import", "Turn another tool's log, or profiler traces, into a result");
  parser
      ->add_option("LOG", request->paths,
                   "A training log, the output of nccl-tests or nvidia-smi topo -m, or a folder of "
                   "those. Or one job's profiler traces, or their folder")
      ->required();
  parser->add_option("--out", request->out, "The result's folder (default: results/import-TIME)")
      ->type_name("DIR");
  add_log_flags(*parser, request->options);
  parser->add_option("--label", request->options.label,
                     "The name in reports (default: the file's name without its extension)");
  return {parser, [request] { return import_log(*request); }};
}

}  // namespace ddpbench
