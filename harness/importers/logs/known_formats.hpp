#pragma once

#include <cstdint>
#include <string>

#include "importers/logs/step_store.hpp"

namespace ddpbench {

/// The tools with a reader of their own, in the order in which they are tried.
TrainingFormats known_formats();

/// Finds the step lines of those tools. It joins a line that a terminal wrapped.
class KnownFormatReader {
 public:
  /// `kept` gives the banners that part two runs.
  explicit KnownFormatReader(const KeptLines& kept) : kept_(kept) {}

  /// `untrimmed` is the line with the spaces at its ends. Returns whether it is a step line, or
  /// ends one. Throws InputError, without the file's name, when there are too many to hold.
  bool read(const LogLine& line, std::string_view untrimmed);

  /// Whether most of the lines that start like these tools' could be read.
  bool fits() const { return lines_ > unread; }
  bool fits_surely() const { return lines_ > unread + 1; }

  StepStore store;
  std::size_t unread = 0;  ///< Lines that start like a step line, but are none.

 private:
  void add(StepLine step, const LogLine& line, std::string_view text);
  bool continue_wrapped(const LogLine& line, std::string_view untrimmed);

  const KeptLines& kept_;
  std::size_t lines_ = 0;
  std::size_t width_ = 0;  ///< Of the line before, if that may go on in the next. Else 0.
  std::string wrapped_;
  LogLine wrapped_line_;
  bool wrapped_was_read_ = false;
};

}  // namespace ddpbench
