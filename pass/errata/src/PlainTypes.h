//===- PlainTypes.h - Ops on types that Triton cannot lower them for ------===//

#ifndef GRAFT_ERRATA_PLAINTYPES_H
#define GRAFT_ERRATA_PLAINTYPES_H

#include "Erratum.h"

namespace errata {

/// Has `op` compute in float32 in place of fp8, or combine integers in place of
/// fp8 and pointers, with the same results. Returns whether it changed `op`.
bool usePlainTypes(Operation *op);

} // namespace errata

#endif // GRAFT_ERRATA_PLAINTYPES_H
