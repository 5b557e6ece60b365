#include "report/run/diagnosis_blocks.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

bool is_diagnosed(const Result& result) { return result.diagnosis.has_value(); }

}  // namespace

const ResultSection kWaterfallSection = {.title = "Waterfall",
                                         .applies = is_diagnosed,
                                         .blocks = waterfall_blocks,
                                         .topic = Topic::diagnosis};

const ResultSection kRemediesSection = {.title = "Remedies",
                                        .applies = is_diagnosed,
                                        .blocks = remedy_blocks,
                                        .topic = Topic::diagnosis};

const ResultSection kCeilingSection = {.title = "The ceiling",
                                       .applies = is_diagnosed,
                                       .blocks = ceiling_blocks,
                                       .topic = Topic::diagnosis};

const ResultSection kExperimentsSection = {.title = "Experiments",
                                           .applies = is_diagnosed,
                                           .blocks = experiment_blocks,
                                           .topic = Topic::diagnosis};

}  // namespace ddpbench
