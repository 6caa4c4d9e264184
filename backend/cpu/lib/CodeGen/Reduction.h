//===- Reduction.h - Reductions and scans inside a loop nest --------------===//

#ifndef GRAFT_CPU_CODEGEN_REDUCTION_H
#define GRAFT_CPU_CODEGEN_REDUCTION_H

#include "CodeGen/LaneEvaluator.h"

namespace graft::cpu {

/// Emits a reduction a vector at a time. One along the row keeps a vector of
/// partial results in registers. One across rows accumulates in the results'
/// buffers, which must exist.
class Reduction {
public:
  /// `isAligned` says that each vector begins at a multiple of the step.
  Reduction(const Frame &frame, tt::ReduceOp op, bool isAligned);

  void beginRow();
  void step(LaneEvaluator &lanes, const Point &point);
  void endRow(const Point &row);
  /// Defines the results that are scalars.
  void finish();

private:
  const Frame &frame;
  Kernel &k;
  tt::ReduceOp op;
  /// The combiner's identity, or null if it is not known.
  Reg identity = nullptr;
  SmallVector<Variable> partials;
  SmallVector<Variable> totals;
  /// Takes the place of the result's buffer, if that is a single vector.
  Variable column;
};

/// Emits a scan a vector at a time, into the results' buffers, which must
/// exist.
class Scan {
public:
  Scan(const Frame &frame, tt::ScanOp op);

  /// A reverse scan counts the position along its axis from the end.
  void step(LaneEvaluator &lanes, Point point);

private:
  const Frame &frame;
  Kernel &k;
  tt::ScanOp op;
  /// The totals so far along the row, in every lane.
  SmallVector<Variable> carries;
};

void emitReverseScan(Kernel &k, tt::ScanOp scan);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_REDUCTION_H
