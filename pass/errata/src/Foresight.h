//===- Foresight.h - The code that Triton's later passes will see ---------===//

#ifndef GRAFT_ERRATA_FORESIGHT_H
#define GRAFT_ERRATA_FORESIGHT_H

#include "Erratum.h"

namespace errata {

/// One round of the folding that Triton repeats between its other passes.
LogicalResult simplify(ModuleOp module);

/// A simplified copy of the module, in which each loop that is pipelined comes
/// after the loads of its first trips, and on AMD before its last trips. There,
/// its counter is a plain number, so AxisInfo knows more than it does within
/// the loop. It is not fit to run.
OwningOpRef<ModuleOp> foresee(Search &search);

} // namespace errata

#endif // GRAFT_ERRATA_FORESIGHT_H
