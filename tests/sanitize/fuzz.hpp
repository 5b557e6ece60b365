#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "../unit/scratch.hpp"
#include "support/errors.hpp"

namespace ddpbench {

/// Each target defines this. Whatever the bytes, it may only return or throw InputError.
void read_bytes(std::string_view bytes, const Scratch& folder);

/// For what must hold of an input that was accepted; an InputError here is a failure too.
void must_work(const auto& work) {
  try {
    work();
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
}

}  // namespace ddpbench

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ddpbench::Scratch folder;
  try {
    ddpbench::read_bytes({reinterpret_cast<const char*>(data), size}, folder);
  } catch (const ddpbench::InputError& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
