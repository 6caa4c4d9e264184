//===- Widths.h - How many lanes Triton moves at once, and why no more ----===//

#ifndef GRAFT_ALIGN_WIDTHS_H
#define GRAFT_ALIGN_WIDTHS_H

#include "Align.h"

#include "graft/Analysis/AxisModel.h"
#include "graft/Analysis/Periodic.h"

namespace graft::align {

constexpr int64_t kVectorBytes = 16;

/// A load or a store through a block of pointers.
struct BlockAccess {
  mlir::Operation *op;
  mlir::Value pointer;
  /// May be null.
  mlir::Value mask;
  int64_t bytes;

  static std::optional<BlockAccess> match(mlir::Operation *op);
  static llvm::SmallVector<BlockAccess, 0> findAll(mlir::Operation *root);
  int64_t getFullWidth() const { return kVectorBytes / bytes; }
};

/// An access as the lanes of one axis see it.
struct Run {
  Index address;
  /// The address in the first lane.
  IndexExpr start;
  /// The parts of the mask that differ along the axis.
  Mask mask;
};

/// Make a new one after changing the IR.
class Widths {
public:
  Widths();

  /// The dimension along which the elements are neighbours in memory.
  std::optional<unsigned> getAxis(const BlockAccess &access);
  /// `dims` are those of a View of the access. Nothing unless its elements are
  /// neighbours along `axis`.
  std::optional<Run> getRun(const BlockAccess &access, unsigned axis,
                            llvm::ArrayRef<int> dims);
  std::optional<Run> getRun(const BlockAccess &access, unsigned axis) {
    return getRun(access, axis, View::of(access.pointer).dims);
  }
  Mask getVaryingMask(mlir::Value mask, unsigned axis,
                      llvm::ArrayRef<int> dims);

  /// The width that the address allows. With `ignoreBase`, it is that which
  /// aligned pointer arguments would allow.
  int64_t getAlignedLanes(const Run &run, int64_t bytes,
                          bool ignoreBase = false);
  /// The width that the mask allows. With `afterSplit`, a comparison does not
  /// count if `split` can take it away from all but the last blocks.
  int64_t getMaskLanes(const Run &run, unsigned axis, bool afterSplit = false);
  int64_t getLanes(const Run &run, unsigned axis, int64_t bytes) {
    return std::min(getAlignedLanes(run, bytes), getMaskLanes(run, axis));
  }

  PeriodicAnalysis indices;
  AxisModel axes;
};

/// Whether `op` is a load, a store or an atomic through a block of pointers.
bool isBlockAccess(mlir::Operation *op);

/// Up to 3.8, a wide load lets the sign of a small negative `other` spill into
/// the neighbouring lanes.
bool hasSpillingOther(tt::LoadOp load);

/// The scalar that `block` has in every lane, or null.
mlir::Value getScalar(mlir::Value block);

bool isKernelArgument(const Atom &atom);
bool hasHints(mlir::Operation *op);
void dropHints(mlir::Operation *op);

/// Sets one of Triton's hints on a block: `along` for `axis`, and 1 elsewhere.
void setHint(mlir::Operation *op, llvm::StringRef name, unsigned axis,
             int64_t along);

/// A copy of `pointer` of which Triton believes that each `lanes` neighbours
/// along `axis` are one aligned vector.
mlir::Value hintVectors(mlir::OpBuilder &builder, mlir::Value pointer,
                        unsigned axis, int64_t lanes);

} // namespace graft::align

#endif // GRAFT_ALIGN_WIDTHS_H
