#include "importers/logs/known_formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "importers/logs/general/field_roles.hpp"
#include "importers/logs/meters.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

// Apex's and NVIDIA's scripts grew from PyTorch's example and print its banner too, so it is last.
const std::array kFormats = {&kTimm, &kApex, &kTorchvision, &kDeepLearningExamples,
                             &kPytorchExample};

constexpr std::size_t kNarrowestWrap = 60;
constexpr std::size_t kLongestWrapped = 1000;

std::size_t find_step_marker(std::string_view text) {
  return std::min(text.find("Epoch:"), text.find("Train:"));
}

std::optional<StepLine> parse_known_step(std::string_view text) {
  for (const TrainingFormat* format : kFormats) {
    auto step = format->parse_step(text);
    if (!step) continue;
    step->format = format;
    return step;
  }
  return std::nullopt;
}

/// "Epoch: [3][50/900]" or "Train: 3 [50/900"
bool starts_like_step(std::string_view text) {
  StepLine line;
  Scanner examples(text);
  Scanner timm(text);
  Scanner nvidia(text);
  return read_epoch_header(examples, line) ||
         (timm.seek("Train:") && timm.integer(line.at.epoch) && timm.skip("[")) ||
         (nvidia.seek("DLL ") && nvidia.seek("Epoch:") && nvidia.integer(line.at.epoch) &&
          nvidia.skip("Iteration:"));
}

}  // namespace

TrainingFormats known_formats() { return kFormats; }

void KnownFormatReader::add(StepLine step, const LogLine& line, std::string_view text) {
  step.index = line.index;
  step.rank = line.rank;
  if (const auto stamp = stamp_in(text.substr(0, find_step_marker(text)))) {
    step.stamp_s = stamp->value;
    step.stamp_rounding_s = stamp->rounding;
  }
  if (store.steps.size() >= kMostHeldSteps && !store.thin({kept_.lines(), kFormats})) {
    throw InputError(
        fmt::format("holds more than the limit of {} runs, or repeats the same steps over {} times",
                    kMostRuns, kMostHeldSteps));
  }
  store.add(step);
  ++lines_;
}

bool KnownFormatReader::continue_wrapped(const LogLine& line, std::string_view untrimmed) {
  const std::size_t width = std::exchange(width_, 0);
  if (width == 0 || untrimmed.size() > width + 1 || contains(untrimmed, "[")) return false;
  // Of a line that could be read, only the last number may be cut.
  const auto in_number = [](char c) { return (c >= '0' && c <= '9') || c == '.'; };
  if (wrapped_was_read_ &&
      !(in_number(wrapped_.back()) && in_number(untrimmed.front()) && !contains(untrimmed, "-")))
    return false;
  wrapped_ += line.cut ? line.whole_figures() : untrimmed;
  const auto step = parse_known_step(wrapped_);
  if (!step) {
    if (untrimmed.size() + 1 >= width && wrapped_.size() < kLongestWrapped) width_ = width;
    return false;
  }
  if (wrapped_was_read_) {
    store.steps.pop_back();
    --lines_;
  } else {
    --unread;
  }
  add(*step, wrapped_line_, wrapped_);
  return true;
}

bool KnownFormatReader::read(const LogLine& line, std::string_view untrimmed) {
  const std::size_t marker = find_step_marker(line.text);
  if (marker == std::string_view::npos) return continue_wrapped(line, untrimmed);
  width_ = 0;
  if (marker > 0 && is_validation_label(line.text.substr(0, marker))) return false;
  const auto step = parse_known_step(line.whole_figures());
  if (!step && !starts_like_step(line.text)) return false;
  if (step) {
    add(*step, line, line.text);
  } else {
    ++unread;
  }
  if (untrimmed.size() >= kNarrowestWrap && untrimmed.size() < kLongestWrapped) {
    width_ = untrimmed.size();
    wrapped_ = untrimmed;
    wrapped_line_ = {.rank = line.rank, .index = line.index};
    wrapped_was_read_ = step.has_value();
  }
  return step.has_value();
}

}  // namespace ddpbench
