#include "analysis/compare/data_words.hpp"

#include "analysis/findings/run_facts.hpp"
#include "results/io/workload_migration.hpp"

namespace ddpbench {

Settings with_plain_data(Settings settings, bool reads_images) {
  const auto data = settings.find("data");
  if (data == settings.end()) return settings;
  if (to_text(data->second) == "synthetic") {
    data->second = std::string("no loader");
  } else if (to_text(data->second) == "generated") {
    data->second = std::string(reads_images ? "JPEG files" : "generated data");
  }
  return settings;
}

Settings with_plain_data(Settings settings, const Result& run) {
  return with_plain_data(std::move(settings), unit_of(run) == "images" && !traits_of(run).own_data);
}

}  // namespace ddpbench
