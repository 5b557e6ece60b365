#include "analysis/findings/cause.hpp"

namespace ddpbench {

/// A loader that spends most of its time on reads. The loader's detector reports it.
const Cause kStorageCause = {.name = "storage",
                             .headline = "Reading the files is too slow",
                             .stage = Stage::data,
                             .in_prose = "the storage",
                             .remedy =
                                 "Put the data on a local SSD or in memory. More workers help if "
                                 "the storage serves many reads at once."};

}  // namespace ddpbench
