#include "config/workload_spec.hpp"

#include <algorithm>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::vector<const WorkloadSpec*>& registered() {
  static const WorkloadSpec placeholder{.name = "none"};
  static std::vector<const WorkloadSpec*> specs = {&placeholder};
  return specs;
}

}  // namespace

const std::vector<const WorkloadSpec*>& workload_specs() { return registered(); }

void register_workloads(std::vector<const WorkloadSpec*> specs) { registered() = std::move(specs); }

bool WorkloadSpec::has_option(std::string_view key) const {
  return std::ranges::find(own_options, key, &Option::key) != own_options.end();
}

const WorkloadSpec& Config::spec() const {
  const std::string_view name = scripted() ? std::string_view() : std::string_view(workload);
  for (const WorkloadSpec* each : registered()) {
    if (each->name == name) return *each;
  }
  throw InputError("unknown workload " + in_quotes(workload));
}

bool Config::scripted() const { return is_workload_file(workload); }

bool Config::uses_loader() const { return data != "synthetic" && !spec().traits.own_data; }

bool Config::fused_layers() const {
  return tuned && spec().fused_layers != FusedLayers::none &&
         (precision == Precision::fp16 || precision == Precision::bf16);
}

}  // namespace ddpbench
