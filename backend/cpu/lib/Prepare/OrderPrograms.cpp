//===- OrderPrograms.cpp - The order in which programs run ----------------===//

#include "NativeCall.h"
#include "Prepare/Passes.h"

#include "graft/Analysis/IndexAnalysis.h"

namespace graft::cpu {

/// Whether `op` could reveal the order of programs, or wait for another one.
static bool dependsOnOrder(Operation *op) {
  auto load = dyn_cast<tt::LoadOp>(op);
  auto update = dyn_cast<tt::AtomicRMWOp>(op);
  return (load && load.getIsVolatile()) || isNativeCall(op) ||
         (update &&
          (!op->use_empty() || update.getAtomicRmwOp() == tt::RMWOp::XCHG)) ||
         isa<tt::PrintOp, tt::AssertOp, tt::AtomicCASOp, tt::AtomicLoadOp,
             tt::AtomicStoreOp, tt::AtomicPollOp>(op);
}

/// The axis along which most blocks continue each other's rows.
static int chooseFastestAxis(tt::FuncOp kernel,
                             ArrayRef<tt::GetProgramIdOp> ids) {
  IndexAnalysis analysis;
  std::array<int64_t, 3> votes{};
  std::array<int, 3> loads{}, writes{};
  bool multiplies = false;
  kernel.walk([&](Operation *op) {
    multiplies |= isa<tt::DotOp>(op);
    if (!isa<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp>(op) ||
        !isBlock(op->getOperand(0)))
      return;
    Value pointer = op->getOperand(0);
    ArrayRef<int64_t> shape = getShape(pointer);
    unsigned inner = getInnerDim(shape);
    IndexExpr address = analysis.getIndex(pointer).expr;
    std::optional<IndexExpr> stride = address.getStride(inner);
    if (!stride || stride->getConstant().value_or(0) == 0)
      return;
    for (tt::GetProgramIdOp id : ids) {
      if (address.getCoefficient(analysis.getAtom(id)) ==
          *stride * shape[inner]) {
        votes[id.getAxisAsInt()] += llvm::product_of(shape);
        ++(isa<tt::LoadOp>(op) ? loads : writes)[id.getAxisAsInt()];
      }
    }
  });
  auto axis = static_cast<int>(llvm::max_element(votes) - votes.begin());
  // The author of a matrix product has chosen the order of its tiles for reuse.
  bool splitsDepth = loads[axis] > 1 && writes[axis] == 0;
  return multiplies && !splitsDepth ? 0 : axis;
}

static void orderPrograms(tt::FuncOp kernel) {
  SmallVector<tt::GetProgramIdOp> ids;
  WalkResult walk = kernel.walk([&](Operation *op) {
    if (auto id = dyn_cast<tt::GetProgramIdOp>(op))
      ids.push_back(id);
    return WalkResult(failure(dependsOnOrder(op)));
  });
  int fastest = walk.wasInterrupted() ? 0 : chooseFastestAxis(kernel, ids);
  if (fastest == 0)
    return;

  // The launcher counts along axis 0 first. Rebuild its running number, and
  // take that apart again with `fastest` first.
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(),
                                              &kernel.getBody().front());
  auto widen = [&](Value value) -> Value {
    return arith::ExtUIOp::create(b, b.getI64Type(), value);
  };
  std::array<Value, 3> counts;
  Value number = arith::ConstantIntOp::create(b, 0, 64);
  for (int axis : {2, 1, 0}) {
    counts[axis] = widen(tt::GetNumProgramsOp::create(b, axis));
    number = arith::MulIOp::create(b, number, counts[axis]);
    number = arith::AddIOp::create(b, number,
                                   widen(tt::GetProgramIdOp::create(b, axis)));
  }
  std::array<Value, 3> positions;
  for (int axis : {fastest, 0, 3 - fastest}) {
    positions[axis] = arith::TruncIOp::create(
        b, b.getI32Type(), arith::RemUIOp::create(b, number, counts[axis]));
    number = arith::DivUIOp::create(b, number, counts[axis]);
  }
  for (tt::GetProgramIdOp id : ids) {
    id.replaceAllUsesWith(positions[id.getAxisAsInt()]);
    id.erase();
  }
}

#define GEN_PASS_DEF_ORDERPROGRAMS
#include "Passes.h.inc"

namespace {
struct OrderProgramsPass : impl::OrderProgramsBase<OrderProgramsPass> {
  void runOnOperation() override { orderPrograms(getOperation()); }
};
} // namespace

} // namespace graft::cpu
