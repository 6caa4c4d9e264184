//===- Strips.h - Reads and writes slices strip by strip ------------------===//

#ifndef GRAFT_TLX_GPU_STRIPS_H
#define GRAFT_TLX_GPU_STRIPS_H

#include "Tlx.h"

namespace graft::tlx {

/// The same view, as a part of the smallest tile that holds it without gaps.
/// Most slices are such a tile, and the rest cut it along only one axis.
ViewType narrowTile(ViewType view);

/// Triton 3.4 cannot load or store some of the rows of several strips at once.
void cutIntoStrips(tt::FuncOp kernel);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_STRIPS_H
