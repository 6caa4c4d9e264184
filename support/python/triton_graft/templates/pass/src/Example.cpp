//===- Example.cpp - Turns division by a power of two into multiplication -===//

#include "graft/Dialect/TT/Dialect.h"
#include "graft/Plugin.h"
#include "graft/Support/Report.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;

static bool rewrite(arith::DivFOp division) {
  APFloat divisor(0.0);
  APFloat inverse(0.0);
  if (!matchPattern(division.getRhs(), m_ConstantFloat(&divisor)))
    return false;
  if (!divisor.getExactInverse(&inverse)) {
    division.emitRemark("kept this division: the divisor has no exact inverse");
    return false;
  }
  ImplicitLocOpBuilder builder(division.getLoc(), division);
  TypedAttr factor =
      FloatAttr::get(getElementTypeOrSelf(division.getType()), inverse);
  if (auto block = dyn_cast<ShapedType>(division.getType()))
    factor = SplatElementsAttr::get(block, Attribute(factor));
  Value product = arith::MulFOp::create(
      builder, division.getLhs(), arith::ConstantOp::create(builder, factor));
  division.replaceAllUsesWith(product);
  division.erase();
  return true;
}

namespace {
struct ExamplePass : PassWrapper<ExamplePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExamplePass)

  StringRef getArgument() const final { return "example"; }

  void runOnOperation() final {
    int count = 0;
    getOperation().walk([&](arith::DivFOp op) { count += rewrite(op); });
    graft::publish("rewritten", count);
  }
};
} // namespace

GRAFT_PASS_PLUGIN(example) { PassRegistration<ExamplePass>(); }
