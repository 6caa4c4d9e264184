//===- AxisModel.h - Predicts what Triton's AxisInfo concludes ------------===//
//
// Triton chooses the width of each access, and reuses elements that it thinks
// equal, by an analysis that plugins cannot call. This models it for every
// release. Use it to decide whether a transform is needed or pays. Only its
// divisors may show that one is correct: they are true if the user's hints are,
// and a false hint breaks the kernel in Triton too.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_ANALYSIS_AXISMODEL_H
#define GRAFT_ANALYSIS_AXISMODEL_H

#include "graft/Analysis/IndexExpr.h"
#include "llvm/ADT/DenseMap.h"

namespace graft {

/// What Triton may conclude of a value along one dimension. Each `maybe` errs
/// toward true, so false means that no release draws that conclusion.
struct AxisBelief {
  /// Neighbours count up by one: its contiguity is above 1.
  bool maybeConsecutive = false;
  /// Neighbours are equal: its constancy is above 1.
  bool maybeRepeated = false;
  /// The first of each run of consecutive elements, or else every element, is
  /// even: its divisibility is above 1.
  bool maybeEven = false;
  /// All elements along the dimension are equal. This one is certain.
  bool isUniform = false;
  /// A power of two that Triton knows to divide every element, in bytes for a
  /// pointer. This one errs toward 1.
  int64_t divisor = 1;
};

/// Answers are computed on demand and kept, so make a new model after changing
/// what the IR computes.
class AxisModel {
public:
  /// The divisor of zero, and the most that any divisor can be.
  static constexpr int64_t kMaxDivisor = int64_t{1} << 30;

  /// `dim` is -1 for a scalar, or for a single element of a block.
  AxisBelief get(mlir::Value value, int dim);
  /// The `divisor` of `value`, which is the same along all dimensions.
  int64_t getDivisor(mlir::Value value);
  /// A power of two that Triton knows to divide `expr` in every lane.
  int64_t getDivisor(const IndexExpr &expr);
  /// For how many neighbours along `dim` Triton knows `margin >= 0` to agree.
  int64_t getAgreeingLanes(const IndexExpr &margin, unsigned dim);

private:
  AxisBelief derive(mlir::Value value, int dim);

  llvm::DenseMap<std::pair<mlir::Value, int>, AxisBelief> known;
  unsigned depth = 0;
};

} // namespace graft

#endif // GRAFT_ANALYSIS_AXISMODEL_H
