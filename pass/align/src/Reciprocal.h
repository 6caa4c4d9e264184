//===- Reciprocal.h - Works out a divisor's multiplier in the kernel ------===//

#ifndef GRAFT_ALIGN_RECIPROCAL_H
#define GRAFT_ALIGN_RECIPROCAL_H

#include "Align.h"

namespace graft::align {

/// Integer arithmetic that takes constants as they are.
struct Arithmetic : mlir::ImplicitLocOpBuilder {
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  mlir::Value like(mlir::Value other, int64_t value) {
    return createInteger(*this, other.getType(), value);
  }
  template <typename Op>
  mlir::Value make(mlir::Value x, mlir::Value y) {
    return createOrFold<Op>(x, y);
  }
  template <typename Op>
  mlir::Value make(mlir::Value x, int64_t y) {
    return make<Op>(x, like(x, y));
  }
  mlir::Value test(mlir::arith::CmpIPredicate predicate, mlir::Value x,
                   mlir::Value y) {
    return mlir::arith::CmpIOp::create(*this, predicate, x, y);
  }
  mlir::Value select(mlir::Value flag, mlir::Value x, mlir::Value y) {
    return mlir::arith::SelectOp::create(*this, flag, x, y);
  }
  mlir::Value spread(mlir::Value scalar, mlir::Value block) {
    return tt::SplatOp::create(
        *this, withElement(block.getType(), scalar.getType()), scalar);
  }
};

/// What dividing 32-bit numbers by one scalar takes. All are `i32`.
struct Reciprocal {
  mlir::Value multiplier, shift;
  /// The divisor's magnitude and sign. Both are 0 if it is beyond 2^31.
  mlir::Value magnitude, sign;
};

/// That of `divisor / factor`. It goes where the divisor is defined, which is
/// outside any loop that does not change it.
Reciprocal createReciprocal(mlir::Value divisor, int64_t factor, bool isSigned);

} // namespace graft::align

#endif // GRAFT_ALIGN_RECIPROCAL_H
