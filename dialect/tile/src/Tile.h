//===- Tile.h - The tile dialect ------------------------------------------===//

#ifndef GRAFT_TILE_TILE_H
#define GRAFT_TILE_TILE_H

#include "graft/Dialect/TT/Dialect.h"

#include "TileDialect.h.inc"

#define GET_OP_CLASSES
#include "TileOps.h.inc"

namespace graft::tile {

inline mlir::RankedTensorType typeOf(mlir::Value value) {
  return llvm::cast<mlir::RankedTensorType>(value.getType());
}

/// The type of `value`, with `size` elements along `axis`.
mlir::RankedTensorType resized(mlir::Value value, uint64_t axis, int64_t size);

/// `offset`, clamped to `[0, greatest]`, as an `i32`.
mlir::Value clampOffset(mlir::ImplicitLocOpBuilder &b, mlir::Value offset,
                        int64_t greatest);

/// A 1-D block of `i32`, with `value` throughout.
mlir::Value fill(mlir::ImplicitLocOpBuilder &b, int64_t size, int64_t value);

/// The 1-D block `0, 1, ... size - 1`.
mlir::Value iota(mlir::ImplicitLocOpBuilder &b, int64_t size);

/// Where the slice takes its elements from, given their positions in it.
mlir::Value sourcePositions(mlir::ImplicitLocOpBuilder &b, SliceOp slice,
                            mlir::Value positions);

} // namespace graft::tile

#endif // GRAFT_TILE_TILE_H
