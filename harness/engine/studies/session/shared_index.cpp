#include "engine/studies/session/shared_index.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "engine/data/sources/data_set_kinds.hpp"
#include "engine/dist/job/chunks.hpp"
#include "engine/dist/job/message.hpp"
#include "support/files.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// Equal on two ranks only if the path leads both to the same folder of the same host.
std::string identity_of(const std::string& data) {
  const fs::path folder = data == "generated" ? cache_folder() : fs::path(data);
  struct stat status {};
  // The generated images' folder may appear while the ranks look.
  if (data != "generated") stat(folder.c_str(), &status);
  const std::string place = fmt::format("{} {} {} {} {}", host_name(), status.st_dev, status.st_ino,
                                        data, folder.string());
  return fmt::format("{:016x}", std::hash<std::string>{}(place));
}

}  // namespace

std::map<std::string, std::shared_ptr<const DataSet>> index_once_per_host(
    Job& job, const std::set<std::string>& sources) {
  // Listing a large set on a network file system can take longer than the timeout.
  const auto progress = [&] { job.progress("listing the data set"); };
  progress();
  std::map<std::string, std::string> identities;
  std::set<std::string> own;
  for (const std::string& data : sources) own.insert(identities[data] = identity_of(data));
  Rendezvous& everyone = job.everyone();
  const auto needs = all_gather_values(everyone, own);

  std::map<std::string, std::shared_ptr<const DataSet>> opened;
  std::vector<std::string> published;
  for (const auto& entry : identities) {
    const auto needs_it = [&](const auto& need) { return need.contains(entry.second); };
    if (std::any_of(needs.begin(), needs.begin() + everyone.rank(), needs_it)) continue;
    const auto& [data, identity] = entry;
    const DataSetIndex index = list_data_set(data, progress);
    if (std::count_if(needs.begin(), needs.end(), needs_it) > 1) {
      published.push_back("index/" + identity);
      set_in_chunks(everyone.store(), published.back(), to_message(index));
    }
    opened[data] = open_data_set(data, index);
  }
  job.idle();  // The ranks that list have their own deadlines.
  for (const auto& [data, identity] : identities) {
    if (opened.contains(data)) continue;
    const std::string message = wait_for_chunks(everyone.store(), "index/" + identity);
    opened[data] = open_data_set(data, from_message<DataSetIndex>(message));
  }
  everyone.barrier();
  progress();
  for (const std::string& key : published) erase_chunks(everyone.store(), key);
  return opened;
}

}  // namespace ddpbench
