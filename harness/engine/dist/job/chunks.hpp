#pragma once

#include <string>

#include "engine/dist/job/store.hpp"

// Values of any size in the store, which refuses those above 8 MiB.
namespace ddpbench {

void set_in_chunks(const Store& store, const std::string& key, const std::string& bytes);
std::string wait_for_chunks(const Store& store, const std::string& key);
void erase_chunks(const Store& store, const std::string& key);

}  // namespace ddpbench
