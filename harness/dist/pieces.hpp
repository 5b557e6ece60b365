#pragma once

#include <string>

#include "dist/store.hpp"

// Values of any size in the store, which refuses those above 8 MiB.
namespace ddpbench {

void set_in_pieces(const Store& store, const std::string& key, const std::string& bytes);
std::string wait_for_pieces(const Store& store, const std::string& key);
void erase_pieces(const Store& store, const std::string& key);

}  // namespace ddpbench
