#include "engine/data/sources/kinds/layout_copies.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "engine/data/sources/kinds/image_folder.hpp"
#include "engine/data/sources/kinds/shard_set.hpp"
#include "engine/data/sources/shards/tar.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

void require_written(bool written, const fs::path& folder) {
  if (written) return;
  throw InputError(fmt::format("{}: cannot write there: {}", folder.string(),
                               std::generic_category().message(errno)));
}

}  // namespace

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::string name = (parent / ".ddpbench-scratch-XXXXXX").string();
  require_written(mkdtemp(name.data()) != nullptr, parent);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

LayoutCopies write_layout_copies(const DataSet& images, const fs::path& folder, double seconds,
                                 const std::function<void()>& progress) {
  const double until_ms = host_ms() + 1000 * seconds;
  const fs::path files = folder / "files";
  const fs::path shard_path = folder / "shard.tar";
  fs::create_directories(files / "0");
  std::ofstream shard(shard_path, std::ios::binary);
  Bytes bytes;
  for (std::size_t i = 0, total = 0; i < kMostCopiedImages && total < kMostCopiedMib * kMiB; ++i) {
    try {
      images.read(i % images.size(), bytes);
    } catch (const BadImageError&) {
      continue;
    }
    // Decoding goes by the content, so one extension serves all formats.
    std::ofstream loose(files / fmt::format("0/{:05}.jpg", i), std::ios::binary);
    loose << as_text(bytes);
    loose.close();
    shard << tar_member(fmt::format("{:05}.cls", i), "0")
          << tar_member(fmt::format("{:05}.jpg", i), as_text(bytes));
    require_written(loose && shard, folder.parent_path());
    total += bytes.size();
    progress();
    if (host_ms() > until_ms) break;
  }
  shard << tar_end();
  shard.close();
  require_written(!shard.fail(), folder.parent_path());
  return {open_image_folder(list_image_folder(files, progress)),
          open_shards(list_shards(shard_path, /*remember=*/false, progress))};
}

}  // namespace ddpbench
