#pragma once

#include <optional>
#include <set>
#include <string>

#include "results/schema/result.hpp"

namespace ddpbench {

using Keys = std::set<std::string>;

/// The keys that a reader wants to see first.
inline const Keys kHeadlineKeys = {"workload",      "engine",       "precision",
                                   "channels_last", "sync_bn",      "data",
                                   "batch_size",    "global_batch", "world_size"};

/// The settings that make a configuration: not null, and not about how long or where it ran,
/// unless a sweep varied that.
Settings configuration_of(const Result& result);

/// The same with `data` and `weights` paths replaced by a word, as paths differ between machines.
Settings without_paths(Settings configuration);

/// Null for an absent key.
Setting setting_of(const Settings& settings, const std::string& key);
Settings only(const Settings& settings, const Keys& keys);
Keys differing_keys(const Settings& a, const Settings& b);
bool is_default_setting(const std::string& key, const Setting& value);

/// A setting in a few words: "channels-last", "8 ranks", "bucket_mib=50".
std::string describe_setting(const std::string& key, const Setting& value);
/// "NCHW to channels-last". Paths become a word, unless they are all that differs.
std::string describe_change(const std::string& key, const Setting& from, const Setting& to,
                            const Result& run);
/// The settings in a few words, the usual toggles first.
std::string describe_settings(const Settings& settings);

/// The distinct names of the GPUs that the ranks used, joined by " + ".
std::optional<std::string> gpu_of(const Result& result);

}  // namespace ddpbench
