#include "support/verbosity.hpp"

namespace ddpbench {
namespace {

bool verbose_chosen = false;

}  // namespace

bool is_verbose() { return verbose_chosen; }

void set_verbose(bool verbose) { verbose_chosen = verbose; }

}  // namespace ddpbench
