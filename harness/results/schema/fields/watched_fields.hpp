#pragma once

#include "results/schema/fields/field.hpp"
#include "results/schema/watched.hpp"

namespace ddpbench {

void fields(auto&& visit, WatchedLoader& value) {
  DDPBENCH_FIELD(workers);
  DDPBENCH_FIELD(queued_batches);
  DDPBENCH_FIELD(pin_memory);
  DDPBENCH_FIELD(persistent_workers);
  DDPBENCH_FIELD(iterable);
  DDPBENCH_FIELD(normalizes);
  DDPBENCH_FIELD(dataset);
  DDPBENCH_FIELD(made_at);
}

void fields(auto&& visit, WatchedJob& value) {
  DDPBENCH_FIELD(command);
  DDPBENCH_FIELD(exit_code);
  DDPBENCH_FIELD(total_steps);
  DDPBENCH_FIELD(loader);
  DDPBENCH_FIELD(outside_counts);
  DDPBENCH_FIELD(sync_bn_collectives);
  DDPBENCH_FIELD(missing_ranks);
}

void fields(auto&& visit, OutsideTime& value) {
  DDPBENCH_FIELD(count);
  DDPBENCH_FIELD(seconds);
}

void fields(auto&& visit, RankFacts& value) {
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(world_size);
  DDPBENCH_FIELD(host);
  DDPBENCH_FIELD(device);
  DDPBENCH_FIELD(gpu);
  DDPBENCH_FIELD(pci_bus_id);
  DDPBENCH_FIELD(cpus);
  DDPBENCH_FIELD(start_up_s);
  DDPBENCH_FIELD(software);
  DDPBENCH_FIELD(nccl_settings);
  DDPBENCH_FIELD(settings);
  DDPBENCH_FIELD(precision_effective);
  DDPBENCH_FIELD(unit);
  DDPBENCH_FIELD(parameters);
  DDPBENCH_FIELD(loader);
  DDPBENCH_FIELD(batch_from_input);
  DDPBENCH_FIELD(batch_differs_from_input);
  DDPBENCH_FIELD(peak_host_mib);
  DDPBENCH_FIELD(peak_allocated_mib);
  DDPBENCH_FIELD(peak_reserved_mib);
  DDPBENCH_FIELD(outside);
  DDPBENCH_FIELD(steps);
  DDPBENCH_FIELD(restarted);
  DDPBENCH_FIELD(traced);
  DDPBENCH_FIELD(ended);
  DDPBENCH_FIELD(reason);
}

}  // namespace ddpbench
