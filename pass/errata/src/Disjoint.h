//===- Disjoint.h - Tests at run time that a loop's accesses are apart ----===//

#ifndef GRAFT_ERRATA_DISJOINT_H
#define GRAFT_ERRATA_DISJOINT_H

#include "Erratum.h"

namespace errata {

/// Makes `loop` the second branch of a test. The first is a copy of it, which
/// runs if, over all trips, the two addresses of each pair stay in ranges that
/// do not meet, and if each `moving` address is another on any `stages` trips
/// in a row. Does nothing unless every address is linear in lanes and trips.
void keepCopyIfDisjoint(scf::ForOp loop,
                        ArrayRef<std::pair<Value, Value>> addresses,
                        ArrayRef<Value> moving, int stages);

} // namespace errata

#endif // GRAFT_ERRATA_DISJOINT_H
