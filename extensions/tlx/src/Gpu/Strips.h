//===- Strips.h - Takes slices with gaps strip by strip -------------------===//

#ifndef GRAFT_TLX_GPU_STRIPS_H
#define GRAFT_TLX_GPU_STRIPS_H

#include "Tlx.h"

namespace graft::tlx {

/// The same view, as a part of the smallest tile that holds it without gaps.
/// Most slices are such a tile, and the rest cut it along only one axis.
ViewType narrowTile(ViewType view);

/// Takes each access to some of the rows of several strips apart. Triton 3.4
/// cannot load or store these, and before 3.6 a dot reads the wrong addresses.
void cutIntoStrips(tt::FuncOp kernel, int64_t warps);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_STRIPS_H
