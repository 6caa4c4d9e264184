//===- Pipelining.h - What Triton's pipeliner will do to a loop -----------===//

#ifndef GRAFT_ERRATA_PIPELINING_H
#define GRAFT_ERRATA_PIPELINING_H

#include "Erratum.h"

namespace errata {

/// The loops that Triton may pipeline, each with the trips that it overlaps.
SmallVector<std::pair<scf::ForOp, int>> getPipelinedLoops(ModuleOp module,
                                                          int numStages);

/// The loads that the pipeliner may issue early.
SmallVector<Operation *> getPrefetchedLoads(scf::ForOp loop);

/// The ops that compute the addresses of those loads, on this trip or on an
/// earlier one. They run as early as the loads do.
llvm::SetVector<Operation *> getEarlyOps(scf::ForOp loop);

/// Whether Triton flattens the loop or spreads it over groups of warps.
bool isReshaped(scf::ForOp loop);

/// The loops within keep their stages, since each is judged by itself.
void stopPrefetching(scf::ForOp loop);

} // namespace errata

#endif // GRAFT_ERRATA_PIPELINING_H
