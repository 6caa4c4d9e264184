//===- Example.cpp - The dialect, and the pass that lowers it -------------===//

#include "graft/Dialect/TT/Dialect.h"
#include "graft/Plugin.h"
#include "mlir/Pass/Pass.h"

#include "ExampleDialect.h.inc"

#include "ExampleDialect.cpp.inc"

#define GET_OP_CLASSES
#include "ExampleOps.h.inc"

#define GET_OP_CLASSES
#include "ExampleOps.cpp.inc"

using namespace mlir;
using namespace triton_example;

void ExampleDialect::initialize() { addOperations<OrderOp>(); }

LogicalResult OrderOp::verify() {
  if (!isa<FloatType>(getElementTypeOrSelf(getA())))
    return emitOpError("needs floats, not ") << getA().getType();
  return success();
}

static void lower(OrderOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value first = arith::MinNumFOp::create(builder, op.getA(), op.getB());
  Value second = arith::MaxNumFOp::create(builder, op.getA(), op.getB());
  if (op.getDescending())
    std::swap(first, second);
  op->replaceAllUsesWith(ValueRange{first, second});
  op.erase();
}

namespace {
struct LowerPass : PassWrapper<LowerPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerPass)

  StringRef getArgument() const final { return "example-lower"; }
  void runOnOperation() final { getOperation().walk(lower); }
};
} // namespace

GRAFT_DIALECT_PLUGIN(example, registry) { registry->insert<ExampleDialect>(); }

GRAFT_PASS_PLUGIN(example) { PassRegistration<LowerPass>(); }
