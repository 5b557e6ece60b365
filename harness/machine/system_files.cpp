#include "machine/system_files.hpp"

#include <algorithm>
#include <array>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

std::string content_of(const fs::path& file) {
  try {
    return std::string(trim(read_file(file, 64 * kMiB)));
  } catch (const InputError&) {
    return {};
  }
}

/// The rest of the first line that starts with `key`.
std::string value_in(const fs::path& file, std::string_view key) {
  const std::string text = content_of(file);
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key)) return std::string(trim(line.substr(key.size())));
  }
  return {};
}

Figure kb_as_mib(std::string_view text) {
  const auto kib = parse_number(text.substr(0, text.find(' ')));
  return kib ? Figure(*kib / 1024) : std::nullopt;
}

bool lists(std::string_view comma_separated, std::string_view item) {
  const auto items = split(comma_separated, ',');
  return std::ranges::find(items, item) != items.end();
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

/// mountinfo writes a space, tab, line end or backslash as three octal digits: \040.
std::string unescape(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); ++i) {
    if (field[i] == '\\' && i + 3 < field.size()) {
      text += static_cast<char>((field[i + 1] - '0') * 64 + (field[i + 2] - '0') * 8 +
                                (field[i + 3] - '0'));
      i += 3;
    } else {
      text += field[i];
    }
  }
  return text;
}

Figure tighter(Figure a, Figure b) { return a && (!b || *a < *b) ? a : b; }

/// No limit reads "max" in cgroup v2 and "-1" in v1.
Figure quota_of(const fs::path& cgroup) {
  std::string text = content_of(cgroup / "cpu.max");
  if (text.empty()) {
    text = content_of(cgroup / "cpu.cfs_quota_us") + " " + content_of(cgroup / "cpu.cfs_period_us");
  }
  const auto fields = split(text, ' ');
  const double quota = parse_number(fields.front()).value_or(0);
  const double period = parse_number(fields.back()).value_or(0);
  return quota > 0 && period > 0 ? Figure(quota / period) : std::nullopt;
}

/// Such disks claim to rotate whatever lies behind them.
bool is_virtual_disk(const fs::path& disk) {
  const std::string name = disk.filename().string();
  const std::string model = lower(content_of(disk / "device/model"));
  const auto name_starts = [&](const char* prefix) { return name.starts_with(prefix); };
  const auto model_has = [&](const char* word) { return model.find(word) != std::string::npos; };
  return std::ranges::any_of(std::array{"vd", "xvd", "loop", "rbd", "nbd"}, name_starts) ||
         std::ranges::any_of(std::array{"virtual", "qemu", "persistentdisk"}, model_has);
}

std::optional<bool> rotates(const fs::path& block_device) {
  std::error_code error;
  fs::path disk = fs::canonical(block_device, error);
  if (error) return std::nullopt;
  if (fs::exists(disk / "partition", error)) disk = disk.parent_path();
  const std::string flag = content_of(disk / "queue/rotational");
  if (flag == "0") return false;
  if (flag != "1" || is_virtual_disk(disk)) return std::nullopt;
  // LVM and software RAID repeat the claim of the disks below them.
  const fs::directory_iterator below(disk / "slaves", error);
  if (below == fs::directory_iterator()) return true;
  for (const auto& entry : below) {
    if (rotates(entry.path()).value_or(false)) return true;
  }
  return std::nullopt;
}

}  // namespace

fs::path SystemFiles::at(const fs::path& path) const { return root_ / path.relative_path(); }

std::optional<std::string> SystemFiles::os() const {
  std::string name = value_in(at("/etc/os-release"), "PRETTY_NAME=");
  std::erase(name, '"');
  const std::string kernel = content_of(at("/proc/sys/kernel/osrelease"));
  if (!kernel.empty()) name += (name.empty() ? "Linux " : ", Linux ") + kernel;
  if (name.empty()) return std::nullopt;
  return name;
}

Figure SystemFiles::ram_mib() const {
  return kb_as_mib(value_in(at("/proc/meminfo"), "MemTotal:"));
}

Figure SystemFiles::shm_free_mib() const {
  std::error_code error;
  const auto space = fs::space(at("/dev/shm"), error);
  // A tmpfs without a size limit reports no capacity.
  if (error || space.capacity == 0) return std::nullopt;
  return static_cast<double>(space.available) / kMiB;
}

Figure SystemFiles::peak_resident_mib() const {
  return kb_as_mib(value_in(at("/proc/self/status"), "VmHWM:"));
}

std::vector<SystemFiles::Mount> SystemFiles::mounts() const {
  std::vector<Mount> result;
  const std::string text = content_of(at("/proc/self/mountinfo"));
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ' ');
    // Six fixed fields, some optional ones, a dash, and three more.
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    result.push_back({.device_number = std::string(fields[2]),
                      .shows = unescape(fields[3]),
                      .point = unescape(fields[4]),
                      .type = std::string(dash[1]),
                      .source = unescape(dash[2]),
                      .options = std::string(dash[3])});
  }
  return result;
}

std::vector<fs::path> SystemFiles::cgroup_folders(std::string_view controller) const {
  std::vector<fs::path> folders;
  const auto all_mounts = mounts();
  const std::string text = content_of(at("/proc/self/cgroup"));
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ':');  // hierarchy:controllers:path
    if (fields.size() < 3) continue;
    const bool is_v2 = fields[1].empty();
    if (!is_v2 && !lists(fields[1], controller)) continue;
    const fs::path cgroup = line.substr(fields[0].size() + fields[1].size() + 2);
    for (const Mount& mount : all_mounts) {
      if (mount.type != (is_v2 ? "cgroup2" : "cgroup")) continue;
      if (!is_v2 && !lists(mount.options, controller)) continue;
      folders.push_back(at(mount.point));
      // A container's mount may show its own cgroup alone, under a name that /proc does not use.
      if (!is_within(cgroup, mount.shows)) continue;
      for (const auto& step : cgroup.lexically_relative(mount.shows)) {
        folders.push_back(folders.back() / step);
      }
    }
  }
  return folders;
}

Figure SystemFiles::cpu_quota_cores() const {
  Figure quota;
  for (const fs::path& cgroup : cgroup_folders("cpu")) quota = tighter(quota, quota_of(cgroup));
  return quota;
}

Figure SystemFiles::available_memory_mib() const {
  Figure mib = kb_as_mib(value_in(at("/proc/meminfo"), "MemAvailable:"));
  for (const fs::path& cgroup : cgroup_folders("memory")) {
    for (const char* limit : {"memory.max", "memory.limit_in_bytes"}) {
      if (const Figure bytes = parse_number(content_of(cgroup / limit)))
        mib = tighter(mib, *bytes / kMiB);
    }
  }
  return mib;
}

StorageInfo SystemFiles::storage_of(const fs::path& folder) const {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(folder, error), error);
  // The deepest mount point wins, and of equal ones the latest.
  std::optional<Mount> holder;
  for (const Mount& mount : mounts()) {
    if (is_within(target, mount.point) && (!holder || is_within(mount.point, holder->point))) {
      holder = mount;
    }
  }
  if (!holder) return {};
  auto rotational = rotates(at("/sys/dev/block") / holder->device_number);
  if (!rotational && holder->source.starts_with("/dev/")) {
    // Btrfs has a device number of its own.
    rotational = rotates(at("/sys/class/block") / fs::path(holder->source).filename());
  }
  return {.file_system = holder->type, .rotational = rotational};
}

std::string SystemFiles::pci_attribute(std::string_view pci_bus_id, const char* name) const {
  if (pci_bus_id.empty()) return {};
  // NVML pads the domain to eight digits, sysfs to four.
  constexpr std::size_t kLength = std::string_view("0000:3b:00.0").size();
  while (pci_bus_id.size() > kLength && pci_bus_id.front() == '0') pci_bus_id.remove_prefix(1);
  return content_of(at("/sys/bus/pci/devices") / lower(pci_bus_id) / name);
}

std::optional<int> SystemFiles::numa_node_of(std::string_view pci_bus_id) const {
  const auto node = parse_integer(pci_attribute(pci_bus_id, "numa_node")).value_or(-1);
  if (node < 0) return std::nullopt;
  return static_cast<int>(node);
}

CpuSet SystemFiles::cpus_near(std::string_view pci_bus_id) const {
  return parse_cpu_list(pci_attribute(pci_bus_id, "local_cpulist"));
}

}  // namespace ddpbench
