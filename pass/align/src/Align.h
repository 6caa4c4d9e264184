//===- Align.h - The parts of the align pass ------------------------------===//

#ifndef GRAFT_ALIGN_ALIGN_H
#define GRAFT_ALIGN_ALIGN_H

#include "graft/Dialect/TT/Utils.h"

namespace graft::align {

namespace tt = mlir::triton;

struct Policy {
  bool always;
  int64_t threads;
  bool reorder = false;
  bool fixedAlignment = false;
  bool fuses = false;
  /// Triton's order of adding follows the layout of the accesses that have
  /// these shapes. What is done to them must not depend on an address.
  llvm::DenseSet<llvm::ArrayRef<int64_t>> summedShapes{0};

  bool isSummed(mlir::Value block) const {
    return summedShapes.contains(getShape(block));
  }
};

/// Whether the result of a reduction or a scan may depend on its order.
bool dependsOnOrder(mlir::Operation *op);

llvm::DenseSet<llvm::ArrayRef<int64_t>> findSummedShapes(tt::FuncOp function);

void hintDivisibility(tt::FuncOp kernel, const Policy &policy);
void peelRows(tt::FuncOp function, const Policy &policy);
void coalesceNarrowAccesses(tt::FuncOp function, const Policy &policy);
void assertHints(tt::FuncOp function);

/// Whether `replaceDivisions` would change something.
bool hasDivisionsToReplace(mlir::ModuleOp module, const Policy &policy);
void replaceDivisions(mlir::ModuleOp module, const Policy &policy);

/// Whether Triton may run the loads of a loop around `op` ahead of their trip.
/// A barrier in the loop would end that.
bool isInPipelinedLoop(mlir::Operation *op);

/// Whether `op`, or an op in it, may write global memory or wait for others.
bool mayWrite(mlir::Operation *op);
bool touchesMemory(mlir::Operation *op);

using OpTest = llvm::function_ref<bool(mlir::Operation *)>;

/// Whether an op that `conflicts` may run before `op`, or after it, with no
/// barrier between the two.
bool isExposedBefore(mlir::Operation *op, OpTest conflicts);
bool isExposedAfter(mlir::Operation *op, OpTest conflicts);
void insertBarrierBefore(mlir::Operation *op);

/// Whether two accesses may go through the same argument.
bool shareOrigin(mlir::Operation *a, mlir::Operation *b);

/// Whether `value` is computed from the result of `op`.
bool isComputedFrom(mlir::Value value, mlir::Operation *op);

/// Calls `visit` for `roots` and all that they are computed from, also through
/// loops and branches. It stops at a value for which `visit` is false.
void visitSources(mlir::ValueRange roots,
                  llvm::function_ref<bool(mlir::Value)> visit);

} // namespace graft::align

#endif // GRAFT_ALIGN_ALIGN_H
