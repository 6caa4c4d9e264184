//===- RunFinder.cpp - How far a stride or a mask holds in a row ----------===//

#include "CodeGen/RunFinder.h"

namespace graft::cpu {

/// More lanes than a row has.
constexpr int64_t kEndless = int64_t{1} << 32;

int64_t RunFinder::getConstantStride(const IndexExpr &expr) {
  return analysis.getStride(expr, frame.dim)
      .value_or(0)
      .getConstant()
      .value_or(0);
}

Range RunFinder::getRowRange(const IndexExpr &expr, Reg count) {
  Reg start = evaluate(expr);
  Range range{start, start, b.getTrue()};
  extend(range, expr, frame.dim, b.CreateSub(count, b.index(1)));
  return range;
}

Reg RunFinder::keepIfHolding(const Conditions &conditions, Reg count) {
  Reg holds = b.getTrue();
  for (const NoWrap &condition : conditions)
    if (condition.width < 64 && !block.getTest(condition))
      holds = b.CreateAnd(holds,
                          fits(getRowRange(condition.expr, count), condition));
  return b.CreateSelect(holds, count, b.index(0));
}

Reg RunFinder::getRun(const Atom &atom, const Periodic &periodic,
                      std::optional<int64_t> grain) {
  const Index &dividend = periodic.dividend;
  Reg run = getRun(dividend.expr, dividend.conditions);
  int64_t step = getConstantStride(dividend.expr);
  if (step == 0)
    return run;
  Reg start = evaluate(dividend.expr);
  Reg period = evaluate(periodic.period.expr);
  Reg phase = evaluate(atom);
  if (!periodic.isRemainder)
    phase = b.CreateSub(start, b.CreateMul(phase, period));
  Reg left = b.CreateSub(period, phase);
  left = b.CreateUDiv(b.CreateAdd(left, b.index(step - 1)), b.index(step));
  if (grain) {
    Reg isAligned =
        b.CreateIsNull(b.CreateAnd(b.CreateOr(start, period), *grain - 1));
    left = b.CreateSelect(isAligned, run, left);
  }
  Reg isRegular = b.CreateAnd(isWithin(start, 0, kMaxDividend),
                              isWithin(period, 1, kMaxDividend));
  return b.CreateSelect(isRegular, b.min(run, left), b.index(0));
}

Reg RunFinder::getRun(const IndexExpr &expr, const Conditions &conditions,
                      ArrayRef<Atom> tracked, int64_t grain) {
  Reg run = b.index(kEndless);
  Reg holds = b.getTrue();
  SmallVector<Atom> limits;
  auto limitBy = [&](const IndexExpr &part, ArrayRef<Atom> free) {
    for (const IndexExpr::Term &term : part.getTerms()) {
      for (const Atom &atom : term.factors) {
        if (!atom.variesAlong(frame.dim) || llvm::is_contained(limits, atom))
          continue;
        bool isTracked = llvm::is_contained(free, atom);
        if (!isTracked)
          limits.push_back(atom);
        if (std::optional<Periodic> periodic = analysis.getPeriodic(atom))
          run = b.min(run,
                      getRun(atom, *periodic,
                             isTracked ? std::optional(grain) : std::nullopt));
      }
    }
  };
  limitBy(expr, tracked);
  for (const NoWrap &condition : conditions) {
    if (Reg tested = block.getTest(condition)) {
      holds = b.CreateAnd(holds, tested);
    } else if (condition.width < 64) {
      limitBy(condition.expr, {});
      Reg rest =
          b.CreateSub(b.index(frame.getRowLength()), point[frame.dim].base);
      holds = b.CreateAnd(holds,
                          fits(getRowRange(condition.expr, rest), condition));
    }
  }
  return b.CreateSelect(holds, run, b.index(0));
}

std::pair<Reg, Reg> RunFinder::getRuns(const Bound &bound) {
  Reg run = getRun(bound.expr, bound.conditions);
  Reg slack = evaluate(bound.expr);
  int64_t step = getConstantStride(bound.expr);
  auto until = [&](Reg distance, int64_t speed) {
    if (speed <= 0)
      return run;
    return b.min(
        run, b.CreateAdd(b.CreateUDiv(distance, b.index(speed)), b.index(1)));
  };
  Reg isTrue = b.CreateIsNotNeg(slack);
  return {b.CreateSelect(isTrue, until(slack, -step), b.index(0)),
          b.CreateSelect(isTrue, b.index(0), until(b.CreateNot(slack), step))};
}

} // namespace graft::cpu
