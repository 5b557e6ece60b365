#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// From the value of `data` to the files of the shards.
namespace ddpbench {

inline constexpr std::size_t kMostShards = 1'000'000;

/// A tar file, a pattern for some, or a folder that holds some and no folder of images. The
/// folder's train/ counts too.
bool names_shards(const std::string& data);

/// Expands {000..123}, {a,b}, and * in the file's name. Of a folder with several splits it gives
/// the training split. Throws InputError for a shard that is missing or compressed.
std::vector<std::filesystem::path> find_shards(const std::string& data);

/// Whether the name has the word "train", as imagenet-train-0001.tar does.
bool is_training_shard(const std::filesystem::path& shard);

/// A pattern for the validation shards that lie beside a training shard, such as
/// imagenet-val-*.tar.
std::optional<std::filesystem::path> validation_shards(const std::filesystem::path& training_shard);

}  // namespace ddpbench
