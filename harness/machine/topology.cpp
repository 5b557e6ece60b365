#include "machine/topology.hpp"

#include <hwloc.h>

#include <memory>
#include <stdexcept>

#include "support/text.hpp"

namespace ddpbench {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap to_bitmap(const CpuSet& cpus) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (const int cpu : cpus) hwloc_bitmap_set(bitmap.get(), cpu);
  return bitmap;
}

CpuSet to_set(hwloc_const_bitmap_t bitmap) {
  CpuSet cpus;
  const int last = hwloc_bitmap_last(bitmap);  // -1 when empty or endless.
  for (int cpu = 0; cpu <= last; ++cpu) {
    if (hwloc_bitmap_isset(bitmap, cpu) != 0) cpus.insert(cpu);
  }
  return cpus;
}

}  // namespace

CpuSet parse_cpu_list(const std::string& list) {
  const Bitmap bitmap = to_bitmap({});
  return hwloc_bitmap_list_sscanf(bitmap.get(), list.c_str()) == 0 ? to_set(bitmap.get())
                                                                   : CpuSet{};
}

std::string to_cpu_list(const CpuSet& cpus) {
  const Bitmap bitmap = to_bitmap(cpus);
  std::string list(hwloc_bitmap_list_snprintf(nullptr, 0, bitmap.get()), '\0');
  hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, bitmap.get());
  return list;
}

Topology::Topology() {
  if (hwloc_topology_init(&topology_) != 0) throw std::runtime_error("hwloc cannot start");
  // Otherwise hwloc visits every core in turn, which disturbs the ranks that run there.
  hwloc_topology_set_flags(topology_, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology_) != 0) {
    hwloc_topology_destroy(topology_);
    throw std::runtime_error("hwloc cannot read this machine's processors");
  }
}

Topology::~Topology() { hwloc_topology_destroy(topology_); }

std::optional<std::string> Topology::cpu_model() const {
  for (const auto type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE}) {
    hwloc_obj_t object = hwloc_get_obj_by_type(topology_, type, 0);
    const char* model =
        object != nullptr ? hwloc_obj_get_info_by_name(object, "CPUModel") : nullptr;
    if (model != nullptr) return std::string(trim(model));
  }
  return std::nullopt;
}

int Topology::numa_nodes() const { return hwloc_get_nbobjs_by_type(topology_, HWLOC_OBJ_NUMANODE); }

std::vector<CpuSet> Topology::cores() const {
  // Some virtual machines show hardware threads but no cores.
  const int depth = hwloc_get_type_or_below_depth(topology_, HWLOC_OBJ_CORE);
  std::vector<CpuSet> result(hwloc_get_nbobjs_by_depth(topology_, depth));
  for (unsigned index = 0; index < result.size(); ++index) {
    result[index] = to_set(hwloc_get_obj_by_depth(topology_, depth, index)->cpuset);
  }
  return result;
}

CpuSet Topology::affinity(pid_t process) const {
  const Bitmap bitmap = to_bitmap({});
  if (hwloc_get_proc_cpubind(topology_, process, bitmap.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    return {};
  }
  hwloc_bitmap_and(bitmap.get(), bitmap.get(), hwloc_topology_get_allowed_cpuset(topology_));
  return to_set(bitmap.get());
}

bool Topology::bind(const CpuSet& cpus) const {
  return hwloc_set_cpubind(topology_, to_bitmap(cpus).get(), HWLOC_CPUBIND_PROCESS) == 0;
}

}  // namespace ddpbench
