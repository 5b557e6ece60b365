#pragma once

#include "analysis/findings/cause.hpp"

// The ledger's account of the collectives, and of the time that ranks wait for each other.
namespace ddpbench {

/// A finding of `allreduce` or `sync_bn` with the ledger's evidence, whatever its cost.
Finding allreduce_finding(const Result& result);
Finding sync_bn_finding(const Result& result);

/// Whether traces lack some rank, or cannot be paired. Their time in collectives then proves
/// nothing about the link, and the two questions below get no.
bool mixes_waiting_with_transfer(const Result& result);
bool reduces_gradients(const Result& result);
bool syncs_batch_norm(const Result& result);

/// The time that every rank waits for some other one, and that neither data nor pauses explain.
double mutual_wait_ms(const Result& result);

/// Over a link with latency, ranks leave a collective at different times and then wait for each
/// other in the next. So that wait belongs to SyncBatchNorm, whose collectives are many, or to an
/// all-reduce that is slow. Otherwise the ranks are stragglers in turn.
const Cause& cause_of_mutual_wait(const Result& result);

/// `finding` with the mutual wait added to its cost and evidence, if that wait has its cause.
Finding with_mutual_wait(Finding finding, const Result& result);

}  // namespace ddpbench
