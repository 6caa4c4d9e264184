//===- Split.h - The parts of the split pass ------------------------------===//

#ifndef GRAFT_SPLIT_SPLIT_H
#define GRAFT_SPLIT_SPLIT_H

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Dialect/TT/Utils.h"
#include "graft/Transforms/Versioning.h"

namespace graft::split {

/// A comparison that masks or branches depend on.
struct Comparison {
  mlir::arith::CmpIOp op;
  /// Its value on the hot path.
  bool wanted;
  /// Knowing its value is expected to make the kernel faster.
  bool pays = false;
  /// The elements of the largest access that it keeps narrow.
  int64_t narrowed = 0;
  /// Whether one of those moves a single element at a time.
  bool isScalar = false;
  /// Its other value switches an access off, or takes another branch.
  bool gatesWork = false;
  /// The ops that it masks or steers, in order.
  llvm::SmallVector<mlir::Operation *> users = {};
};

/// The comparisons that `ops`, or ops inside them, depend on.
llvm::SmallVector<Comparison>
findComparisons(llvm::ArrayRef<mlir::Operation *> ops, IndexAnalysis &analysis);

/// False for a large access that is narrow even without a mask. A second copy
/// of one costs compile time and registers, and gains nothing.
bool gainsWithoutMask(mlir::Value pointer, IndexAnalysis &analysis);

/// To how many lanes at a time `comparison`, a part of its mask, narrows an
/// access through `pointer`. Nothing if it allows 16 bytes.
std::optional<int64_t> getNarrowedLanes(const View &comparison,
                                        mlir::Value pointer,
                                        IndexAnalysis &analysis);

/// A comparison in terms of scalars. Provided that no guard is negative, it has
/// its wanted value in all lanes if `least >= 0`, and in none if `greatest <
/// 0`.
struct Margin {
  IndexExpr least;
  IndexExpr greatest;
  llvm::SmallVector<IndexExpr, 0> guards;
};

/// Describes an ordered comparison. Nothing if its lanes are not evenly spaced.
std::optional<Margin> describe(const Bound &bound, bool wanted);

/// Makes the pointers that `piece` advances independent of earlier pieces.
void restartPointers(mlir::scf::ForOp piece, mlir::scf::ForOp original,
                     mlir::Value firstTrip, bool isCold);

/// What the splits of one function share.
struct Policy {
  bool always;
  /// How many more ops may be added.
  int64_t budget;
  int64_t leastDotRows;

  /// Takes the cost of `copies` more of `ops` from the budget, or remarks.
  bool afford(llvm::ArrayRef<mlir::Operation *> ops, int64_t copies);
  /// Whether any of the comparisons is worth a split; remarks if none is.
  bool isWorthwhile(llvm::ArrayRef<const Comparison *> comparisons) const;
};

/// Inline assembly with a side effect, which may not bear being copied, or an
/// op that must stay beside such assembly. tlx's stand-ins are of this kind.
bool isBoundToAssembly(mlir::Operation *op);

void splitLoop(mlir::scf::ForOp loop, Policy &policy);
void splitBlock(mlir::Block &block, Policy &policy);

} // namespace graft::split

#endif // GRAFT_SPLIT_SPLIT_H
