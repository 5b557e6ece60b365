#pragma once

#include "engine/studies/studies.hpp"
#include "results/schema/parts.hpp"

// The commands that measure one part of a step alone. They return and fail like those in
// studies.hpp.
namespace ddpbench {

int allreduce_study(const Launch& launch, StudyConfig study, const OptionalPath& out, bool pairs);
/// `machine --measure`
int hardware_study(const Launch& launch, StudyConfig study, const OptionalPath& out, bool as_json);
/// With `scratch`, a folder to write in, it also sets tar shards against loose files there.
int loader_study(const Launch& launch, const StudyConfig& study, const OptionalPath& out,
                 Figure target_images_per_s, const OptionalPath& scratch);

}  // namespace ddpbench
