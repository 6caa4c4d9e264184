//===- PlainDots.h - Writes a dot with simpler ops ------------------------===//

#ifndef GRAFT_ERRATA_PLAINDOTS_H
#define GRAFT_ERRATA_PLAINDOTS_H

#include "Erratum.h"

namespace errata {

/// Replaces it by a dot of 16-bit floats, which is what Triton means it to be
/// on a card that cannot scale. Returns whether it could.
bool expandScaledDot(tt::DotScaledOp dot);

/// Has a dot run in 32 bits, without tensor cores. Returns whether it did not
/// already.
bool avoidTensorCores(tt::DotOp dot);

} // namespace errata

#endif // GRAFT_ERRATA_PLAINDOTS_H
