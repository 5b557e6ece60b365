#include "importers/stored/stored_results.hpp"

#include <fmt/core.h>

#include <set>

#include "importers/watched/watched_result.hpp"
#include "ledger/unfinished.hpp"
#include "results/io/result_writer.hpp"
#include "results/io/stored_file.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr int kDeepestFolder = 4;
constexpr int kMostEntries = 100000;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

StoredResult read_result(const fs::path& file, std::vector<std::string>& notes) {
  StoredResult stored{.origin = file, .result = read_stored<Result>(file)};
  const fs::path steps = file.parent_path() / kStepsFile;
  // A steps.csv beside a renamed copy may belong to another result.
  if (file.filename() != kResultFile || !is_file(steps)) return stored;
  if (stored.result.source != Source::measured && !stored.result.traced) return stored;
  if (stored.result.watched && stored.result.status == Status::running) {
    summarise_watched(stored.result, file.parent_path());
    add_caveat(stored.result, "unfinished");
    return stored;
  }
  stored.steps_file = steps;
  if (stored.result.status == Status::running && !stored.result.summary) {
    try {
      summarise_unfinished(stored.result, steps);
    } catch (const InputError& error) {
      notes.push_back(
          fmt::format("{}. This unfinished run is shown without figures.", error.what()));
    }
  }
  return stored;
}

class FolderWalk {
 public:
  explicit FolderWalk(fs::path root) : root_(std::move(root)) {}

  ResultSet read() && {
    visit(root_, 0);
    if (found_.results.empty() && damage_) throw InputError(*damage_);
    return std::move(found_);
  }

 private:
  void visit(const fs::path& folder, int depth, bool of_sweep = false) {
    // A link such as `latest` must not turn one run into two repeats.
    if (!is_first_visit(folder)) return;
    if (is_file(folder / kResultFile)) {
      try {
        found_.results.push_back(read_result(folder / kResultFile, found_.notes));
      } catch (const InputError& error) {
        // One damaged run must not hide the others.
        damage_ = error.what();
        if (!of_sweep) found_.damage = damage_;
        note_unreadable(error.what());
      }
      return;
    }
    std::error_code ignored;
    if (depth > 0 && (is_file(folder / kStepsFile) || fs::is_empty(folder, ignored)))
      note_unreadable(fmt::format("{}: holds no {}", folder.string(), kResultFile));
    if (depth == kDeepestFolder) return;
    const std::set<std::string> children = folders_in(folder);
    if (is_file(folder / kSweepFile)) visit_sweep(folder, children, depth);
    for (const std::string& child : children) visit(folder / child, depth + 1);
  }

  bool is_first_visit(const fs::path& folder) {
    std::error_code ignored;
    return visited_.insert(fs::canonical(folder, ignored)).second;
  }

  void note_unreadable(std::string note) {
    found_.notes.push_back(std::move(note));
    ++found_.unreadable;
  }

  void visit_sweep(const fs::path& folder, const std::set<std::string>& children, int depth) {
    SweepIndex index;
    try {
      index = read_stored<SweepIndex>(folder / kSweepFile);
    } catch (const InputError& error) {
      if (depth == 0) throw;
      found_.damage = damage_ = error.what();
      note_unreadable(error.what());
    }
    found_.skipped.insert(found_.skipped.end(), index.skipped.begin(), index.skipped.end());
    std::vector<std::string> missing;
    for (const std::string& run : index.runs) {
      if (children.contains(run) && is_file(folder / run / kResultFile)) {
        visit(folder / run, depth + 1, /*of_sweep=*/true);
      } else if (!children.contains(run) || is_first_visit(folder / run)) {
        missing.push_back(run);
      }
    }
    if (missing.empty()) return;
    found_.notes.push_back(fmt::format("{}: {} of the sweep's {} runs have no result: {}",
                                       folder.string(), missing.size(), index.runs.size(),
                                       in_quotes(join(missing, ", "))));
  }

  std::set<std::string> folders_in(const fs::path& folder) {
    std::set<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (++entries_ > kMostEntries) {
        throw InputError(fmt::format("{}: holds over {} files; name the results' own folders",
                                     root_.string(), kMostEntries));
      }
      std::error_code ignored;
      const std::string name = entry->path().filename().string();
      if (!name.starts_with('.') && entry->is_directory(ignored)) names.insert(name);
    }
    if (error) {
      const std::string message = fmt::format("{}: {}", folder.string(), error.message());
      if (folder == root_) throw InputError(message);
      found_.notes.push_back(message);
    }
    return names;
  }

  fs::path root_;
  ResultSet found_;
  std::optional<std::string> damage_;
  std::set<fs::path> visited_;
  int entries_ = 0;
};

}  // namespace

ResultSet find_results(const fs::path& folder) { return FolderWalk(folder).read(); }

std::string no_results_in_folder() {
  return fmt::format("holds no {}, down to {} folders deep", kResultFile, kDeepestFolder);
}

ResultSet read_results(const fs::path& path) {
  std::error_code ignored;
  fs::path folder = path;
  if (!fs::is_directory(path, ignored)) {
    if (path.filename() != kSweepFile || !is_file(path)) {
      ResultSet one;
      one.results.push_back(read_result(path, one.notes));
      return one;
    }
    folder = path.has_parent_path() ? path.parent_path() : ".";
  }
  ResultSet found = find_results(folder);
  if (found.results.empty()) throw InputError(folder.string() + ": " + no_results_in_folder());
  return found;
}

}  // namespace ddpbench
