#pragma once

// Every cause of a slow job. Findings of equal cost keep this order.
// clang-format off
#define DDPBENCH_CAUSES(ROW) \
  ROW(kThrottlingCause) \
  ROW(kLinkCause) \
  ROW(kAllReduceCause) \
  ROW(kSyncBnCause) \
  ROW(kStragglerCause) \
  ROW(kWarmupCause) \
  ROW(kLoaderCause) \
  ROW(kStorageCause) \
  ROW(kCpuBindingCause) \
  ROW(kBetweenStepsCause) \
  ROW(kHostBoundCause) \
  ROW(kOptimizerCause) \
  ROW(kBatchSizeCause) \
  ROW(kPrecisionCause) \
  ROW(kLayoutCause) \
  ROW(kEagerModeCause) \
  ROW(kAutotuningCause) \
  ROW(kInterruptionsCause) \
  ROW(kPythonLoaderCause) \
  ROW(kComputeCause) \
  ROW(kUnknownCause)
// clang-format on
