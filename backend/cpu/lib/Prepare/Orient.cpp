//===- Orient.cpp - Puts the contiguous dimension last --------------------===//

#include "Check/CheckOps.h"
#include "Indices.h"
#include "Prepare/Passes.h"

namespace graft::cpu {

/// The order that puts the contiguous dimension last. Empty if it is last
/// already, or if there is none.
static SmallVector<int32_t> getBetterOrder(PeriodicAnalysis &indices,
                                           Value pointer) {
  ArrayRef<int64_t> shape = getShape(pointer);
  if (shape.size() < 2)
    return {};
  IndexExpr address = indices.getIndex(pointer).expr;
  IndexExpr bytes = getElementBytes(tt::getPointeeType(pointer.getType()));
  unsigned inner = getInnerDim(shape);
  if (indices.getStride(address, inner) == bytes)
    return {};
  for (unsigned dim = inner; dim-- > 0;) {
    if (indices.getStride(address, dim) == bytes) {
      auto order =
          llvm::to_vector(llvm::seq(static_cast<int32_t>(shape.size())));
      std::swap(order[dim], order[inner]);
      return order;
    }
  }
  return {};
}

static void orientAccesses(tt::FuncOp kernel) {
  PeriodicAnalysis indices = analyseIndices([](Value) { return false; });
  SmallVector<std::pair<Operation *, SmallVector<int32_t>>> accesses;
  kernel.walk([&](Operation *op) {
    if (isa<tt::LoadOp, tt::StoreOp>(op))
      accesses.emplace_back(op, getBetterOrder(indices, op->getOperand(0)));
  });
  for (auto &[op, order] : accesses) {
    if (order.empty())
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    op->setAttr(kOrderAttr, b.getDenseI32ArrayAttr(order));
    for (OpOperand &operand : op->getOpOperands())
      operand.set(tt::TransOp::create(b, operand.get(), order));
    if (auto load = dyn_cast<tt::LoadOp>(op)) {
      load.getResult().setType(tt::getPointeeType(load.getPtr().getType()));
      b.setInsertionPointAfter(load);
      auto back = tt::TransOp::create(b, load, order);
      load.getResult().replaceAllUsesExcept(back, back);
    }
  }
}

/// The positions of the carried blocks that feed the one at `position`, itself
/// included. Empty unless every other block that feeds them is a transpose or
/// is free to transpose.
static SmallVector<unsigned> getTransposedGroup(scf::ForOp loop,
                                                unsigned position) {
  SmallVector<unsigned> group;
  bool meetsTranspose = false;
  SetVector<Value> sources;
  sources.insert(loop.getRegionIterArg(position));
  for (size_t i = 0; i < sources.size(); ++i) {
    Value value = sources[i];
    Operation *op = value.getDefiningOp();
    if (isFreeToTranspose(value))
      continue;
    if (isa_and_present<tt::TransOp>(op)) {
      meetsTranspose = true;
    } else if (op && isElementwise(op)) {
      sources.insert_range(op->getOperands());
    } else if (!op && value.getParentBlock() == loop.getBody()) {
      group.push_back(cast<BlockArgument>(value).getArgNumber() - 1);
      sources.insert(loop.getYieldedValues()[group.back()]);
    } else {
      return {};
    }
  }
  return meetsTranspose ? group : SmallVector<unsigned>();
}

static void carryTransposed(scf::ForOp loop, unsigned position) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto flipOperand = [&](OpOperand &operand) {
    b.setInsertionPoint(operand.getOwner());
    operand.set(tt::TransOp::create(b, operand.get(), {1, 0}));
  };
  auto flipBack = [&](Value value) {
    value.setType(loop.getInitArgs()[position].getType());
    b.setInsertionPointAfterValue(value);
    auto back = tt::TransOp::create(b, value, {1, 0});
    value.replaceAllUsesExcept(back, back);
  };
  flipOperand(loop.getInitArgsMutable()[position]);
  flipOperand(loop.getBody()->getTerminator()->getOpOperand(position));
  flipBack(loop.getRegionIterArg(position));
  flipBack(loop.getResult(position));
}

static void orientCarried(tt::FuncOp kernel) {
  kernel.walk([](scf::ForOp loop) {
    SetVector<unsigned> positions;
    for (auto [position, result] : llvm::enumerate(loop.getResults()))
      if (getShape(result).size() == 2)
        positions.insert_range(getTransposedGroup(loop, position));
    for (unsigned position : positions)
      carryTransposed(loop, position);
  });
}

#define GEN_PASS_DEF_ORIENTACCESSES
#include "Passes.h.inc"

namespace {
struct OrientAccessesPass : impl::OrientAccessesBase<OrientAccessesPass> {
  void runOnOperation() override { orientAccesses(getOperation()); }
};
} // namespace

#define GEN_PASS_DEF_ORIENTCARRIED
#include "Passes.h.inc"

namespace {
struct OrientCarriedPass : impl::OrientCarriedBase<OrientCarriedPass> {
  void runOnOperation() override { orientCarried(getOperation()); }
};
} // namespace

} // namespace graft::cpu
