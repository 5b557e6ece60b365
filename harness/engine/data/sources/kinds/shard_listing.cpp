#include <fmt/core.h>

#include <algorithm>

#include "engine/data/sources/image_file.hpp"
#include "engine/data/sources/kinds/shard_set.hpp"
#include "engine/data/sources/shards/shard_paths.hpp"
#include "engine/data/sources/shards/shard_scan.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kMostNamedShards = 20;

fs::path common_folder(const std::vector<fs::path>& files) {
  fs::path folder = files.front().parent_path();
  for (const fs::path& file : files) {
    while (folder.has_relative_path() &&
           std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first !=
               folder.end()) {
      folder = folder.parent_path();
    }
  }
  return folder;
}

std::vector<std::string> shard_warnings(const std::vector<fs::path>& shards,
                                        const std::vector<ShardScan>& scans) {
  std::vector<std::string> warnings;
  std::vector<std::string> damaged;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (scans[i].damage.empty()) continue;
    damaged.push_back(fmt::format("{} ({})", shards[i].string(), scans[i].damage));
  }
  if (const std::size_t count = damaged.size(); count > 0) {
    damaged.resize(std::min(count, kMostNamedShards));
    warnings.push_back(fmt::format("damaged shards left out: {} of {}, such as {}", count,
                                   shards.size(), join(damaged, ", ")));
  }
  const auto add_left_out = [&](const std::string& kind, const char* reason,
                                std::size_t ShardOmissions::*member) {
    std::size_t count = 0;
    std::string example;
    for (std::size_t i = 0; i < shards.size(); ++i) {
      if (count == 0) example = shards[i].string();
      count += scans[i].omitted.*member;
    }
    if (count == 0) return;
    warnings.push_back(
        fmt::format("{} left out: {}, such as in {}{}", kind, count, example, reason));
  };
  add_left_out("samples without an image", "", &ShardOmissions::without_image);
  add_left_out("extra images", ". Only each sample's first image is read",
               &ShardOmissions::further_images);
  add_left_out(fmt::format("samples above {} MiB", kMaxImageBytes / kMiB), "",
               &ShardOmissions::too_large);
  return warnings;
}

}  // namespace

DataSetIndex list_shards(const std::string& data, bool remember,
                         const std::function<void()>& progress) {
  const std::vector<fs::path> shards = find_shards(data);
  const std::vector<ShardScan> scans = scan_shards(shards, remember, progress);
  const fs::path root = common_folder(shards);
  DataSetIndex index{
      {.root = root.empty() ? "." : root, .warnings = shard_warnings(shards, scans)}};
  DataSetInfo& info = index.info;
  std::size_t samples = 0;
  std::size_t unlabelled = 0;
  int highest_label = 0;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (scans[i].blocks.empty()) continue;
    index.samples.push_back({{"name", shards[i].lexically_relative(root).string()},
                             {"blocks", blocks_to_json(scans[i].blocks)}});
    for (const ShardBlock& block : scans[i].blocks) {
      samples += block.samples;
      info.size_mib += static_cast<double>(block.bytes) / kMiB;
    }
    unlabelled += scans[i].unlabelled;
    highest_label = std::max(highest_label, scans[i].highest_label);
  }
  if (samples == 0) {
    info.warnings.insert(info.warnings.begin(), "found no whole shard with images");
    throw InputError(fmt::format("{}: {}", data, join(info.warnings, "; ")));
  }
  for (int label = 0; label <= highest_label; ++label) {
    info.classes.push_back(std::to_string(label));
  }
  if (unlabelled > 0) {
    info.warnings.push_back(
        fmt::format("{} of {} samples have no label from 0 to {} in a .cls or .json member. They "
                    "count as class "
                    "0, so the speed is right, but the loss and the accuracy are not.",
                    unlabelled, samples, kHighestShardLabel));
  }
  return index;
}

}  // namespace ddpbench
