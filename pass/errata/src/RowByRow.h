//===- RowByRow.h - Gathers and scatters as loads and stores --------------===//

#ifndef GRAFT_ERRATA_ROWBYROW_H
#define GRAFT_ERRATA_ROWBYROW_H

#include "Erratum.h"

namespace errata {

/// Each becomes a loop that moves one row a trip through the same descriptor,
/// for a card whose TMA has no such instruction.
void gatherRowByRow(tt::DescriptorGatherOp gather);
void scatterRowByRow(tt::DescriptorScatterOp scatter);

} // namespace errata

#endif // GRAFT_ERRATA_ROWBYROW_H
