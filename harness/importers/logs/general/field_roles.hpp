#pragma once

#include <string_view>

#include "importers/import_options.hpp"
#include "importers/logs/line_fields.hpp"

namespace ddpbench {

/// What the name of a time field says about it. The values of the others must decide.
enum class TimeKind {
  step,      ///< One step's time, or a mean over some: `step_time`.
  interval,  ///< The time since the line before. Only a flag says so.
  any,       ///< `time`
  elapsed,   ///< Most likely counted from some start: `elapsed`.
};

/// The fields of one line that matter. Each points into the line's fields, or is null.
struct FieldRoles {
  const LineField* step = nullptr;
  const LineField* other_step = nullptr;  ///< A second counter, as with gradient accumulation.
  const LineField* epoch = nullptr;
  const LineField* time = nullptr;
  const LineField* other_time = nullptr;  ///< A second field whose name says "one step's time".
  TimeKind time_kind = TimeKind::any;
  const LineField* clock = nullptr;
  const LineField* data = nullptr;
  const LineField* batch = nullptr;
  const LineField* rank = nullptr;
};

/// `named` must have been through field_name. Without a step, no other role is set.
FieldRoles find_roles(const LineFields& fields, const FieldNames& named);

/// Whether a column of this name counts steps.
bool names_a_counter(std::string_view name, const FieldNames& named);

/// The seconds in one unit of a time field, if its value or its name says: "250ms", `time_ms`.
Figure stated_unit_s(const LineField& field);

/// Whether the words just before a step counter mark its line as validation.
bool is_validation_label(std::string_view before_counter);

/// Whether a line between two step lines tells of validation or a checkpoint.
bool tells_of_pause(std::string_view line);

}  // namespace ddpbench
