#include "engine/studies/session/shared_index.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "engine/data/sources/generated.hpp"
#include "engine/dist/job/chunks.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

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

std::map<std::string, std::shared_ptr<const ImageFolder>> index_once_per_host(
    Job& job, const std::set<std::string>& sources) {
  // Listing a large set on a network file system can take longer than the timeout.
  const auto progress = [&] { job.progress("listing the data set"); };
  progress();
  std::map<std::string, std::string> identities;
  std::string own;
  for (const std::string& data : sources) own += (identities[data] = identity_of(data)) + " ";
  Rendezvous& everyone = job.everyone();
  const std::vector<std::string> needs = everyone.all_gather(own);

  std::map<std::string, std::shared_ptr<const ImageFolder>> folders;
  std::vector<std::string> published;
  for (const auto& entry : identities) {
    const auto needs_it = [&](const std::string& need) {
      return need.find(entry.second) != std::string::npos;
    };
    if (std::any_of(needs.begin(), needs.begin() + everyone.rank(), needs_it)) continue;
    const auto& [data, identity] = entry;
    const auto images = std::make_shared<ImageFolder>(index_image_folder(
        data == "generated" ? generated_image_folder() : fs::path(data), progress));
    folders[data] = images;
    if (std::count_if(needs.begin(), needs.end(), needs_it) == 1) continue;
    published.push_back("index/" + identity);
    set_in_chunks(everyone.store(), published.back(), images->encode());
  }
  job.idle();  // The ranks that list have their own deadlines.
  for (const auto& [data, identity] : identities) {
    if (folders.contains(data)) continue;
    folders[data] = std::make_shared<ImageFolder>(
        ImageFolder::decode(wait_for_chunks(everyone.store(), "index/" + identity)));
  }
  everyone.barrier();
  progress();
  for (const std::string& key : published) erase_chunks(everyone.store(), key);
  return folders;
}

}  // namespace ddpbench
