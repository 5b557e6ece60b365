#pragma once

#include <filesystem>
#include <string>

#include "results/io/result_set.hpp"

namespace ddpbench {

/// Reads a result's folder or JSON file, a sweep's folder or sweep.json, or a folder that holds
/// those up to 4 levels down. A sweep's runs come in running order, and the others by name. A
/// `running` result gets its summary and ranks from the whole steps in its steps.csv.
/// A damaged result among others gets a note, and so does a folder that is empty or has only steps.
/// Throws InputError, naming the file, when no result can be read.
ResultSet read_results(const std::filesystem::path& path);

/// The same for a folder, which may hold none. no_results_in_folder() then says so.
ResultSet find_results(const std::filesystem::path& folder);
std::string no_results_in_folder();

}  // namespace ddpbench
