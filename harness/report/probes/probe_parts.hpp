#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

// The conclusions and sections of each probe.
namespace ddpbench {

struct ProbeSection {
  std::string title;
  std::vector<Block> body;
};

std::vector<std::string> link_conclusions(const CollectiveSweep& sweep);
std::vector<ProbeSection> link_sections(const Result& result);
std::vector<ProbeSection> link_details(const Result& result);

std::vector<std::string> loader_conclusions(const LoaderStudy& study);
ProbeSection loader_section(const LoaderStudy& study);

std::vector<std::string> prediction_conclusions(const Prediction& prediction);
ProbeSection prediction_section(const Prediction& prediction);
/// A row for each rank count.
std::string prediction_csv(const Result& result);

}  // namespace ddpbench
