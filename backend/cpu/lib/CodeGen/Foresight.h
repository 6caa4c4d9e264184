//===- Foresight.h - Where a row that is looked up will be later ----------===//
//
// If an address comes from an index that was loaded, as for an embedding or a
// paged cache, the processor cannot guess the next one. But the index that a
// later trip or program will load lies near this one. It is read early, and
// only if it is in the same page, which cannot fault.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_FORESIGHT_H
#define GRAFT_CPU_CODEGEN_FORESIGHT_H

#include "CodeGen/Frame.h"
#include "Plan/AccessPattern.h"

namespace graft::cpu {

/// A guess at where `access` will start `row` some trips or programs later.
/// Null if its address is not looked up anew by each of those.
Reg foreseeRow(const Frame &frame, const AccessPattern &access,
               const Point &row);

/// For an address that is looked up for each segment of a flat index: a guess
/// at what it is `lanes` after `point`. Null if it is not looked up.
Reg foreseeLane(const Frame &frame, const AccessPattern &access,
                const Point &point, Reg lanes);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_FORESIGHT_H
