#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "importers/inputs.hpp"
#include "report/terminal/result_text.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr int kLargestCount = 100000000;

struct ImportRequest {
  std::string log;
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
      const ResultWriter writer(folders[claimed]);
      ++claimed;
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

int import_log(const ImportRequest& request) {
  if (request.out && request.out->empty()) throw InputError("--out needs a folder's name");
  const ResultSet set = read_log(request.log, request.options);
  for (const std::string& note : set.notes) log::warn(note);
  const fs::path root = request.out ? fs::path(*request.out) : create_default_folder("import");
  check_unused(root);
  std::vector<fs::path> folders;
  for (const StoredResult& stored : set.results) {
    const auto run = stored.result.imported ? stored.result.imported->run : std::nullopt;
    const std::size_t digits = std::to_string(set.results.size() + set.notes.size()).size();
    check_unused(folders.emplace_back(run ? root / fmt::format("run-{:0{}}", *run, digits) : root));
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
  CLI::App* parser = app.add_subcommand("import", "Turn another tool's log into a result");
  parser
      ->add_option("LOG", request->log,
                   "A log of timm, PyTorch's or Apex's ImageNet example, torchvision's references, "
                   "NVIDIA's DeepLearningExamples or nccl-tests")
      ->required();
  parser->add_option("--out", request->out, "The result's folder (default: results/import-TIME)")
      ->type_name("DIR");
  parser
      ->add_option("--global-batch", request->options.global_batch,
                   "Images per step over all ranks, if the log does not state it")
      ->check(CLI::Range(1, kLargestCount).description(""))
      ->type_name("N");
  parser
      ->add_option("--world-size", request->options.world_size,
                   "The number of ranks, if the log does not state it")
      ->check(CLI::Range(1, kLargestCount).description(""))
      ->type_name("N");
  parser->add_option("--label", request->options.label,
                     "The name in reports (default: the file's name without its extension)");
  return {parser, [request] { return import_log(*request); }};
}

}  // namespace ddpbench
