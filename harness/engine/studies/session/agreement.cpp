#include "engine/studies/session/agreement.hpp"

#include <fmt/format.h>

#include <map>

#include "config/options.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/runtime/libraries.hpp"
#include "engine/studies/session/source_digest.hpp"
#include "support/errors.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

/// What the ranks must agree on, by the name that the error message uses.
using Terms = std::map<std::string, std::string>;

void require_same(Rendezvous& everyone, const Terms& terms) {
  std::map<std::string, std::size_t> own;
  for (const auto& [name, text] : terms) own[name] = std::hash<std::string>{}(text);
  const auto expected = all_gather_values(everyone, own).front();
  for (const auto& [name, hash] : own) {
    if (expected.contains(name) && expected.at(name) == hash) continue;
    throw InputError(
        fmt::format("rank {} on {} and rank 0 disagree on {}", everyone.rank(), host_name(), name));
  }
}

}  // namespace

void require_same_program(Rendezvous& everyone, const std::string& command) {
  require_same(everyone, {{"the ddpbench version: compare `ddpbench --version` on their hosts",
                           ddpbench_version() + source_digest()}});
  require_same(everyone, {{"the LibTorch version", torch_libraries()["libtorch"].value_or("")},
                          {"the command or its flags", command}});
}

void require_same_settings(Rendezvous& everyone, const std::vector<Settings>& cases) {
  Terms terms;
  for (const Settings& settings : cases) {
    for (const auto& [key, value] : settings) {
      if (!option_facts(key).per_host) terms[key] += to_text(value) + " ";
    }
  }
  require_same(everyone, terms);
}

void require_same_inputs(Rendezvous& everyone, const Inputs& inputs,
                         const std::vector<Config>& configs) {
  Terms terms;
  const auto add = [&](const char* name, auto value) { terms[name] += fmt::format("{} ", value); };
  for (const Config& config : configs) {
    const auto images = inputs.images(config);
    const auto validation = inputs.validation(config);
    const auto own = inputs.own_data(config);
    add("the number of images in data", images ? images->size() : 0);
    add("which files data holds", images ? images->info().digest : 0);
    add("which files there are to validate on", validation ? validation->info().digest : 0);
    add("the size of the model", inputs.script_parameters(config));
    add("the number of training samples", own ? own->training_samples() : 0);
    add("the number of validation samples", own ? own->validation_samples() : 0);
  }
  require_same(everyone, terms);
}

}  // namespace ddpbench
