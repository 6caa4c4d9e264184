//===- Reduction.h - A reduction inside a loop nest -----------------------===//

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
  static int64_t getMaxWidth(ArrayRef<int64_t> shape, unsigned axis,
                             Region &combiner);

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

void emitScan(Kernel &k, tt::ScanOp scan);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_REDUCTION_H
