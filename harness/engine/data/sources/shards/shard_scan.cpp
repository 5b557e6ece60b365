#include "engine/data/sources/shards/shard_scan.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <future>
#include <utility>

#include "engine/data/sources/descriptor.hpp"
#include "engine/data/sources/image_file.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// Change this name whenever a scan would give another result.
constexpr const char* kScanFolderName = "shard-scans-1";
constexpr off_t kSmallestRememberedShard = 8 * kMiB;
/// The threads wait for the storage, so there may be more of them than cores.
constexpr std::size_t kScanThreads = 16;
/// Usually covers all the headers and labels between two images.
constexpr std::size_t kScanWindowBytes = 8192;
constexpr std::chrono::seconds kScanReportInterval{2};

ShardScan scan_open_shard(int file, const fs::path& path, std::uint64_t size,
                          std::atomic<std::size_t>& samples_seen) {
  // Otherwise the kernel would read ahead, and so read the whole data set.
  posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM);
  Bytes window;
  std::uint64_t window_offset = 0;
  const auto read_window = [&](std::uint64_t offset, std::size_t count) {
    if (offset < window_offset || offset + count > window_offset + window.size()) {
      window.resize(std::max(count, kScanWindowBytes));
      read_at(file, path, window_offset = offset, window);
      if (window.size() < count) throw DamagedShardError("it shrank while it was read");
    }
    return as_text(window).substr(offset - window_offset, count);
  };
  ShardScan scan;
  const auto add = [&](ShardSample&& sample) {
    if (scan.blocks.empty() || sample.end - scan.blocks.back().offset > kShardBlockBytes) {
      scan.blocks.push_back({.offset = sample.begin});
    }
    ShardBlock& block = scan.blocks.back();
    block.bytes = static_cast<std::uint32_t>(sample.end - block.offset);
    ++block.samples;
    scan.highest_label = std::max(scan.highest_label, sample.label.value_or(0));
    if (!sample.label) ++scan.unlabelled;
    ++samples_seen;
  };
  try {
    scan.omitted = walk_shard({size, read_window}, /*whole=*/true, add);
  } catch (const DamagedShardError& error) {
    return {.damage = error.what()};
  }
  return scan;
}

/// The cache only saves time, so any trouble with it is ignored.
class RememberedScan {
 public:
  RememberedScan(const fs::path& shard, const struct stat& status)
      : file_(cache_folder() / kScanFolderName /
              fmt::format("{:016x}.json", fs::hash_value(fs::absolute(shard).lexically_normal()))),
        version_(fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec)) {}

  std::optional<ShardScan> load() const {
    try {
      const auto json = nlohmann::json::parse(std::ifstream(file_));
      if (json.at("version").get<std::string>() != version_) return std::nullopt;
      return ShardScan{blocks_from_json(json.at("blocks")),
                       json.at("highest_label"),
                       json.at("unlabelled"),
                       {json.at("without_image"), json.at("too_large"), json.at("further_images")}};
    } catch (const nlohmann::json::exception&) {
      return std::nullopt;
    }
  }

  void save(const ShardScan& scan) const {
    const nlohmann::json json{{"version", version_},
                              {"blocks", blocks_to_json(scan.blocks)},
                              {"highest_label", scan.highest_label},
                              {"unlabelled", scan.unlabelled},
                              {"without_image", scan.omitted.without_image},
                              {"too_large", scan.omitted.too_large},
                              {"further_images", scan.omitted.further_images}};
    try {
      fs::create_directories(file_.parent_path());
      write_file_atomically(file_, json.dump());
    } catch (const std::runtime_error&) {
      return;
    }
  }

 private:
  fs::path file_;
  std::string version_;
};

ShardScan scan_shard(const fs::path& path, bool remember, std::atomic<std::size_t>& samples_seen) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) {
    if (errno == ENOENT) return {.damage = "it is a broken link"};
    throw InputError(
        fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)));
  }
  if (!S_ISREG(status.st_mode)) return {.damage = "it is not a regular file"};
  std::optional<RememberedScan> remembered;
  if (remember && status.st_size >= kSmallestRememberedShard) remembered.emplace(path, status);
  if (auto known = remembered ? remembered->load() : std::nullopt) return std::move(*known);
  ShardScan scan = scan_open_shard(file.get(), path, status.st_size, samples_seen);
  if (remembered && scan.damage.empty()) remembered->save(scan);
  return scan;
}

}  // namespace

std::vector<ShardScan> scan_shards(const std::vector<fs::path>& shards, bool remember,
                                   const std::function<void()>& progress) {
  std::vector<ShardScan> scans(shards.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> finished = 0;
  std::atomic<std::size_t> samples_seen = 0;
  const auto work = [&] {
    try {
      for (std::size_t i = next++; i < shards.size(); i = next++, ++finished) {
        scans[i] = scan_shard(shards[i], remember, samples_seen);
      }
    } catch (...) {
      next = shards.size();
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  while (threads.size() < std::min(kScanThreads, shards.size())) {
    threads.push_back(std::async(std::launch::async, work));
  }
  std::size_t reported = 0;
  for (auto& thread : threads) {
    while (thread.wait_for(kScanReportInterval) != std::future_status::ready) {
      // A storage that hangs must still run into the job's timeout.
      const std::size_t done = finished + samples_seen;
      if (std::exchange(reported, done) == done) continue;
      progress();
      log::progress(fmt::format("counting the samples of each shard, once: {} of {} are done",
                                finished.load(), shards.size()));
    }
    thread.get();
    progress();
  }
  return scans;
}

nlohmann::json blocks_to_json(const std::vector<ShardBlock>& blocks) {
  std::vector<std::uint64_t> numbers;
  for (const ShardBlock& block : blocks) {
    numbers.insert(numbers.end(), {block.offset, block.bytes, block.samples});
  }
  return numbers;
}

std::vector<ShardBlock> blocks_from_json(const nlohmann::json& numbers) {
  std::vector<ShardBlock> blocks;
  for (std::size_t i = 0; i < numbers.size(); i += 3) {
    blocks.push_back({numbers.at(i), numbers.at(i + 1), numbers.at(i + 2)});
  }
  return blocks;
}

}  // namespace ddpbench
