#pragma once

#include <string>
#include <vector>

namespace ddpbench {

enum class FirstLine { kTitle, kLikelyTitle, kClass, kUnsure };

/// Whether the first line of a list of class names is a title, as spreadsheets and pandas write it.
/// A title that counts as a class would shift every label by one. `names` must not be empty, and
/// `folders` are the classes that the data has, which may be only some of the list's.
FirstLine classify_first_line(const std::vector<std::string>& names,
                              const std::vector<std::string>& folders);

}  // namespace ddpbench
