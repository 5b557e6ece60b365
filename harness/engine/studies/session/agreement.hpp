#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"
#include "engine/dist/job/rendezvous.hpp"
#include "engine/studies/session/inputs.hpp"

// Every rank makes each call. One that differs from rank 0 throws an InputError that says in what.
namespace ddpbench {

/// The program, LibTorch and `command`, which includes those of its own flags that every rank acts
/// on. It is the job's first exchange, as other programs differ in the later ones.
void require_same_program(Rendezvous& everyone, const std::string& command);

/// The label, and the paths of data and weights, may differ.
void require_same_settings(Rendezvous& everyone, const std::vector<Settings>& cases);

/// The names and numbers of the prepared files, and not their content.
void require_same_inputs(Rendezvous& everyone, const Inputs& inputs,
                         const std::vector<Config>& configs);

}  // namespace ddpbench
