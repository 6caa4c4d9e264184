//===- IndexEvaluator.cpp - Index expressions and guards in LLVM IR -------===//

#include "CodeGen/IndexEvaluator.h"

namespace graft::cpu {

Reg IndexEvaluator::emit(Operator op, Reg x, Reg y) {
  switch (op) {
  case Operator::Add:
    return b.CreateAdd(x, y);
  case Operator::Subtract:
    return b.CreateSub(x, y);
  case Operator::Multiply:
    return b.CreateMul(x, y);
  case Operator::Min:
    return b.min(x, y);
  case Operator::Max:
    return b.max(x, y);
  case Operator::DivideUnsigned:
    return b.CreateUDiv(x, y);
  case Operator::RemainderUnsigned:
    return b.CreateURem(x, y);
  case Operator::Less:
    return b.CreateICmpSLT(x, y);
  case Operator::AtMostUnsigned:
    return b.CreateICmpULE(x, y);
  case Operator::And:
    return b.CreateAnd(x, y);
  case Operator::Xor:
    return b.CreateXor(x, y);
  }
  llvm_unreachable("an unknown operator");
}

Reg IndexEvaluator::emitChecked(Operator op, Reg x, Reg y, Reg &isExact) {
  Reg pair = b.CreateBinaryIntrinsic(op == Operator::Multiply
                                         ? llvm::Intrinsic::smul_with_overflow
                                         : llvm::Intrinsic::sadd_with_overflow,
                                     x, y);
  isExact = b.CreateAnd(isExact, b.CreateNot(b.CreateExtractValue(pair, 1)));
  return b.CreateExtractValue(pair, 0);
}

Reg IndexEvaluator::passTests(const Conditions &conditions) const {
  Reg holds = b.getTrue();
  for (const NoWrap &condition : conditions)
    if (Reg test = getTest(condition))
      holds = b.CreateAnd(holds, test);
  return holds;
}

Reg IndexEvaluator::emitAtom(const Atom &atom) {
  if (atom.kind == Atom::Kind::Lane)
    return point[atom.id].base;
  for (const auto &[known, value] : given)
    if (known == atom)
      return value;
  Reg value = lanes.get(atom.view, point);
  if (value->getType()->isPointerTy())
    return b.CreatePtrToInt(value, b.getInt64Ty());
  return b.CreateSExtOrTrunc(value, b.getInt64Ty());
}

Reg IndexEvaluator::emitPolynomial(const IndexExpr &expr) {
  // Sum apart the terms that are uniform, that change from row to row, and that
  // change along the row. LLVM can then move the first two out of loops.
  std::array<Reg, 3> sums{b.index(0), b.index(0), b.index(0)};
  for (const IndexExpr::Term &term : expr.getTerms()) {
    Reg product = b.index(term.coefficient);
    unsigned level = 0;
    for (const Atom &atom : term.factors) {
      product = b.CreateMul(emitAtom(atom), product);
      level =
          std::max(level, atom.variesAlong(frame.dim) ? 2U : isVarying(atom));
    }
    sums[level] = b.CreateAdd(sums[level], product);
  }
  return b.CreateAdd(b.CreateAdd(sums[0], sums[1]), sums[2]);
}

} // namespace graft::cpu
