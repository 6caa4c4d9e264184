//===- Evaluator.h - Computes index expressions at run time, exactly ------===//

#ifndef GRAFT_TRANSFORMS_EVALUATOR_H
#define GRAFT_TRANSFORMS_EVALUATOR_H

#include "graft/Analysis/IndexExpr.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

namespace graft {

/// Whether the atom is an integer scalar that is known, or can be computed
/// safely, before `op`.
bool isAvailableBefore(const Atom &atom, mlir::Operation *op);

/// Whether the coefficients leave room to evaluate `expr` in 64 bits.
bool hasSmallCoefficients(const IndexExpr &expr);

/// Emits 64-bit scalar code before an op. Its results hold if `getGuard()` is
/// true: that includes that nothing overflowed on the way.
class Evaluator {
public:
  explicit Evaluator(mlir::Operation *before)
      : builder(before), before(before) {}

  /// Gives Trip atoms the value `last`, which is within `bits` bits.
  void bindTrip(mlir::Value last, unsigned bits);

  mlir::Value evaluate(const IndexExpr &expr);
  void requireNonNegative(const IndexExpr &expr);
  /// Null if nothing was required that is not known already.
  mlir::Value getGuard() const { return guard; }

  mlir::Value constant(int64_t value);
  template <typename Op, typename... Args>
  mlir::Value make(Args... args) {
    return builder.createOrFold<Op>(before->getLoc(), args...);
  }
  mlir::Value less(mlir::Value a, mlir::Value b) {
    return make<mlir::arith::CmpIOp>(mlir::arith::CmpIPredicate::slt, a, b);
  }

private:
  /// An atom's value, whose magnitude is at most 2^bits.
  struct Operand {
    mlir::Value value;
    unsigned bits;
  };

  Operand &getOperand(const Atom &atom);
  mlir::Value hoist(mlir::Value value);
  void restrict(Operand &operand, unsigned bits);
  void require(mlir::Value condition);

  mlir::OpBuilder builder;
  mlir::Operation *before;
  mlir::IRMapping hoisted;
  llvm::DenseMap<mlir::Value, Operand> operands;
  Operand trip = {};
  llvm::SmallVector<IndexExpr, 0> required;
  mlir::Value guard;
};

} // namespace graft

#endif // GRAFT_TRANSFORMS_EVALUATOR_H
