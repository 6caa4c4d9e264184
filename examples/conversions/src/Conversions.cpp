//===- Conversions.cpp - Reports conversions through shared memory --------===//

#include "graft/Dialect/TTG/Layout.h"
#include "graft/Plugin.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;
using namespace graft::ttg;

static StringRef kindOf(RankedTensorType type) {
  std::optional<Layout> layout = Layout::read(type.getEncoding());
  return layout ? layout->kind : "unknown";
}

static void report(Operation *op) {
  if (!isConvertLayout(op))
    return;
  auto from = cast<RankedTensorType>(op->getOperand(0).getType());
  auto to = cast<RankedTensorType>(op->getResult(0).getType());
  std::optional<Movement> movement = getMovement(from, to);
  if (movement == Movement::WithinThread)
    return;
  op->emitWarning("converting ")
      << from.getNumElements() << " elements from " << kindOf(from) << " to "
      << kindOf(to) << (movement == Movement::AcrossWarps ? " goes" : " may go")
      << " through shared memory";
}

namespace {
struct ConversionsPass : PassWrapper<ConversionsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ConversionsPass)

  StringRef getArgument() const final { return "conversions"; }
  void runOnOperation() final { getOperation().walk(report); }
};
} // namespace

GRAFT_PASS_PLUGIN(conversions) { PassRegistration<ConversionsPass>(); }
