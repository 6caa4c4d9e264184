//===- RunFinder.h - How far a stride or a mask holds in a row ------------===//

#ifndef GRAFT_CPU_CODEGEN_RUNFINDER_H
#define GRAFT_CPU_CODEGEN_RUNFINDER_H

#include "CodeGen/IndexEvaluator.h"

namespace graft::cpu {

/// Measures runs: how many lanes along the row, from a point on, keep some
/// property. Expressions must be linear along the row. A run may be shorter
/// than the truth, and may reach past the end of the row.
class RunFinder : public IndexEvaluator {
public:
  /// `block` is at the frame's origin, before the loops. Conditions that it has
  /// tested are not tested again.
  RunFinder(const Frame &frame, const Point &point, const IndexEvaluator &block)
      : IndexEvaluator(frame, point), block(block) {}

  /// For how many lanes `expr` keeps its stride and `conditions` hold. The
  /// atoms in `tracked` may begin a new period after every `grain` lanes, which
  /// is a power of two.
  Reg getRun(const IndexExpr &expr, const Conditions &conditions,
             ArrayRef<Atom> tracked = {}, int64_t grain = 0);
  /// For how many lanes `bound` is true, and for how many it is false. At least
  /// one of the two is 0.
  std::pair<Reg, Reg> getRuns(const Bound &bound);
  /// The extremes of `expr` over `count` lanes, in which it must keep its
  /// stride.
  Range getRowRange(const IndexExpr &expr, Reg count);
  /// Gives `count` if those of `conditions` that the block has not tested hold
  /// for so many lanes, in which they must keep their strides, and otherwise 0.
  Reg keepIfHolding(const Conditions &conditions, Reg count);
  /// The stride of `expr` along the row, or 0 if that is no constant.
  int64_t getConstantStride(const IndexExpr &expr);

private:
  Reg getRun(const Atom &atom, const Periodic &periodic,
             std::optional<int64_t> grain);

  const IndexEvaluator &block;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_RUNFINDER_H
