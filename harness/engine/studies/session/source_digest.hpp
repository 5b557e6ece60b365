#pragma once

namespace ddpbench {

/// Twelve hexadecimal digits that tell apart two builds of one version from different sources.
/// cmake/SourceDigest.cmake writes the definition.
const char* source_digest();

}  // namespace ddpbench
