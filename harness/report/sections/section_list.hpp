#pragma once

// Every section, in the order in which they appear.
// clang-format off
#define DDPBENCH_SECTIONS(ROW) \
  ROW(ReportSection, kConclusionSection) \
  ROW(ResultSection, kWaterfallSection) \
  ROW(ReportSection, kRunSection) \
  ROW(ReportSection, kSkippedCasesSection) \
  ROW(ReportSection, kGateSection) \
  ROW(ReportSection, kDifferencesSection) \
  ROW(ReportSection, kCaveatsSection) \
  ROW(ReportSection, kNotMeasuredSection) \
  ROW(ReportSection, kDiagnosisOfEachCaseSection) \
  ROW(ReportSection, kThroughputSection) \
  ROW(ReportSection, kEnginesSection) \
  ROW(ReportSection, kRatiosSection) \
  ROW(ResultSection, kFindingsSection) \
  ROW(ReportSection, kFindingsOfEachCaseSection) \
  ROW(ResultSection, kRemediesSection) \
  ROW(ResultSection, kCeilingSection) \
  ROW(ResultSection, kExperimentsSection) \
  ROW(ResultSection, kLinksSection) \
  ROW(ResultSection, kLoaderSpeedSection) \
  ROW(ResultSection, kPredictionSection) \
  ROW(ResultSection, kEpochsSection) \
  ROW(ResultSection, kJobPhasesSection) \
  ROW(ResultSection, kTimersSection) \
  ROW(ResultSection, kProfileSection) \
  ROW(ReportSection, kRankLedgerSection) \
  ROW(ReportSection, kLedgerSection) \
  ROW(ReportSection, kGapSection) \
  ROW(ReportSection, kStepsOfOneRunSection) \
  ROW(ReportSection, kStepsOfEachCaseSection) \
  ROW(ReportSection, kTogglesSection) \
  ROW(ReportSection, kScalingSection) \
  ROW(ReportSection, kBucketsSection) \
  ROW(ReportSection, kAllReduceSection) \
  ROW(ReportSection, kFiguresSection) \
  ROW(ReportSection, kEfficiencySection) \
  ROW(ReportSection, kPublishedRatesSection) \
  ROW(ReportSection, kSlowerLayersSection) \
  ROW(ReportSection, kDetailsOfEachCaseSection) \
  ROW(ReportSection, kCollectivesSection) \
  ROW(ReportSection, kProbesOfEachCaseSection) \
  ROW(ReportSection, kLogsSection) \
  ROW(ReportSection, kMachinesSection)
// clang-format on
