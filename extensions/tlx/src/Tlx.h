//===- Tlx.h - The tlx dialect --------------------------------------------===//

#ifndef GRAFT_TLX_TLX_H
#define GRAFT_TLX_TLX_H

#include "TileLayout.h"
#include "graft/Dialect/TT/Dialect.h"

#include "TlxDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "TlxTypes.h.inc"

#define GET_OP_CLASSES
#include "TlxOps.h.inc"

namespace graft::tlx {

namespace tt = mlir::triton;

/// One op's use of one buffer.
struct Access {
  mlir::OpOperand *buffer;
  ViewType view;
  /// Whether the tensor cores or the bulk copy engine make it, and not threads.
  bool isByEngine;
  bool isWrite;
};

llvm::SmallVector<Access, 2> getAccesses(mlir::Operation *op);

inline bool isTlxOp(mlir::Operation *op) {
  return llvm::isa_and_present<TlxDialect>(op->getDialect());
}

/// Whether `op` is of this dialect, or holds an op that is.
bool holdsTlxOp(mlir::Operation *op);

/// Moves all but the terminator of `from` to just before `next`.
void moveOps(mlir::Block &from, mlir::Operation *next);

/// The module's public function.
tt::FuncOp getKernel(mlir::ModuleOp module);

inline mlir::RankedTensorType getBlockType(mlir::Value descriptor) {
  return llvm::cast<tt::TensorDescType>(descriptor.getType()).getBlockType();
}

/// The layout in which a descriptor's block arrives.
TileLayout getBlockLayout(mlir::Value descriptor);

/// The warps that run `op`, in a kernel of `kernelWarps`.
int64_t getWarps(mlir::Operation *op, int64_t kernelWarps);

} // namespace graft::tlx

#endif // GRAFT_TLX_TLX_H
