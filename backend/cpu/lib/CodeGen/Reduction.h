//===- Reduction.h - Reductions and scans inside a loop nest --------------===//

#ifndef GRAFT_CPU_CODEGEN_REDUCTION_H
#define GRAFT_CPU_CODEGEN_REDUCTION_H

#include "CodeGen/Lanes.h"

namespace graft::cpu {

/// Along the row it keeps a vector of partial results in registers. Across rows
/// it accumulates in the results' buffers, which must exist.
class Reduction {
public:
  Reduction(const Frame &frame, tt::ReduceOp op);

  /// Vectors must not cover the axis together with another dimension.
  static int64_t getMaxWidth(tt::ReduceOp op);

  void beginRow();
  void step(Lanes &lanes, const Point &point);
  void endRow(const Point &row);
  /// Defines the results that are scalars.
  void finish();

private:
  const Frame &frame;
  Kernel &k;
  tt::ReduceOp op;
  /// Of the combiner, if it is known.
  Reg identity = nullptr;
  SmallVector<Variable> partials;
  SmallVector<Variable> totals;
};

/// Writes into the results' buffers, which must exist.
class Scan {
public:
  Scan(const Frame &frame, tt::ScanOp op);

  static int64_t getMaxWidth(Kernel &k, tt::ScanOp op);

  /// A reverse scan counts the position along its axis from the end.
  void step(Lanes &lanes, Point point);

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
