#include "engine/studies/session/survey.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "machine/cpus.hpp"
#include "machine/inventory.hpp"
#include "machine/warnings.hpp"
#include "results/io/json.hpp"

namespace ddpbench {

const RankCpus& Survey::cpus_of(int rank) const {
  for (const HostInfo& host : machine.hosts) {
    for (const RankCpus& cpus : host.ranks) {
      if (cpus.rank == rank) return cpus;
    }
  }
  throw std::logic_error("the survey misses a rank");
}

Survey survey_machine(Rendezvous& rendezvous, const std::string& launcher, const OptionalPath& data,
                      const std::vector<Placement>& placements) {
  const auto names = rendezvous.all_gather(host_name());
  const auto first_on_host = std::find(names.begin(), names.end(), host_name()) - names.begin();
  const auto hosts = rendezvous.all_gather(
      first_on_host == rendezvous.rank() ? to_json_text(inspect_host(data)) : "");
  const auto cpus = rendezvous.all_gather(to_json_text(inspect_cpus(rendezvous.rank())));

  Survey survey;
  for (std::size_t first = 0; first < hosts.size(); ++first) {
    if (hosts[first].empty()) continue;
    HostInfo host = from_json_text<HostInfo>(hosts[first], names[first]);
    for (std::size_t rank = first; rank < names.size(); ++rank) {
      if (names[rank] != names[first]) continue;
      host.ranks.push_back(from_json_text<RankCpus>(cpus[rank], names[rank]));
    }
    share_cpus(host.ranks);
    if (const auto warning = binding_warning(host, launcher)) {
      survey.warnings.push_back(*warning);
      survey.starved_by_binding = true;
    }
    survey.machine.hosts.push_back(std::move(host));
  }
  std::optional<GpusInUse> in_use;
  if (!placements.empty()) {
    in_use.emplace();
    for (const Placement& placement : std::span(placements).first(names.size())) {
      in_use->emplace(placement.host, placement.gpu_bus_id);
    }
  }
  for (std::string& warning : machine_warnings(survey.machine, in_use)) {
    survey.warnings.push_back(std::move(warning));
  }
  return survey;
}

}  // namespace ddpbench
