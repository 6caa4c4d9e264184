//===- IndexEvaluator.h - Index expressions and guards in LLVM IR ---------===//

#ifndef GRAFT_CPU_CODEGEN_INDEXEVALUATOR_H
#define GRAFT_CPU_CODEGEN_INDEXEVALUATOR_H

#include "CodeGen/LaneEvaluator.h"

#include "graft/Transforms/Guards.h"

namespace graft::cpu {

/// Evaluates index expressions, as `i64`, in the first lane of a point. Its
/// functions about the whole block need that point to be the frame's origin.
class IndexEvaluator : public GuardBuilder<Reg> {
public:
  IndexEvaluator(const Frame &frame, const Point &point)
      : GuardBuilder(frame.k.indices, frame.shape), frame(frame), b(frame.k.b),
        point(getFirstLane(point)), lanes(LaneEvaluator::outOfStep(frame.k)) {}

  /// Gives `atom` this value, in place of computing it.
  void assume(const Atom &atom, Reg value) { given.emplace_back(atom, value); }
  /// A flag for whether those of `conditions` hold that `emitTests` has tested.
  Reg passTests(const Conditions &conditions) const;

protected:
  const Frame &frame;
  CodeBuilder &b;
  const Point point;

private:
  Reg emitNumber(int64_t number) override { return b.index(number); }
  Reg emitFlag(bool flag) override { return b.getInt1(flag); }
  Reg emit(Operator op, Reg x, Reg y) override;
  Reg emitChecked(Operator op, Reg x, Reg y, Reg &isExact) override;
  Reg emitSelect(Reg flag, Reg ifTrue, Reg ifFalse) override {
    return b.CreateSelect(flag, ifTrue, ifFalse);
  }
  Reg emitPolynomial(const IndexExpr &expr) override;
  Reg emitAtom(const Atom &atom);

  LaneEvaluator lanes;
  SmallVector<std::pair<Atom, Reg>, 0> given;
};

using Range = IndexEvaluator::Range;

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_INDEXEVALUATOR_H
