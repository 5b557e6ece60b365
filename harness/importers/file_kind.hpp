#pragma once

#include <string_view>

namespace ddpbench {

enum class FileKind { log, result, other_json, binary };

/// Tells from the start of a file's text, so that a large file of the wrong kind is refused at
/// once. JSON lines are a log.
FileKind kind_of_file(std::string_view start);

}  // namespace ddpbench
