//===- Rings.h - Gives the descriptors that loops make enough places ------===//
//
// Triton has one place for each op that makes a descriptor, and writes it again
// on each trip of a loop. Older descriptors, and their copies, still need it.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_RINGS_H
#define GRAFT_TLX_RINGS_H

#include "Tlx.h"

namespace graft::tlx {

/// Whether an op may make different descriptors in one program. If it cannot,
/// writing a place again changes nothing.
bool isVarying(tt::MakeTensorDescOp make);

/// Where no place is named and one is too few, adds a `tlx.descriptor_slot`
/// for a ring that outlasts each use. Fails if no ring is sure to.
mlir::LogicalResult assignRings(tt::FuncOp kernel);

} // namespace graft::tlx

#endif // GRAFT_TLX_RINGS_H
