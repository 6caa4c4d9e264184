//===- Addresses.cpp - Addresses in the form that vectorises --------------===//

#include "Prepare/Prepare.h"

#include "Plan/Plan.h"
#include "Plan/Strides.h"

namespace graft::cpu {

/// The additions of uniform values that lead from `carried` to `next`.
static std::optional<SmallVector<Operation *>> getAdvances(Value next,
                                                           Value carried) {
  SmallVector<Operation *> advances;
  while (next != carried) {
    Operation *op = next.getDefiningOp();
    if (!isa_and_present<tt::AddPtrOp, arith::AddIOp, arith::SubIOp>(op) ||
        op->getBlock() != carried.getParentBlock())
      return std::nullopt;
    OpBuilder builder(op);
    if (!getUniform(builder, op->getOperand(1)))
      return std::nullopt;
    advances.push_back(op);
    next = op->getOperand(0);
  }
  return advances;
}

static scf::ForOp carryOffset(scf::ForOp loop, unsigned position) {
  Value initial = loop.getInitArgs()[position];
  if (!isBlock(initial))
    return loop;
  auto advances = getAdvances(loop.getYieldedValues()[position],
                              loop.getRegionIterArg(position));
  if (!advances || advances->empty())
    return loop;

  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Type element = getElementTypeOrSelf(initial);
  bool isPointer = isa<tt::PointerType>(element);
  Type type = isPointer ? b.getI64Type() : element;
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  auto advance = [&](OpBuilder &at, Location loc, ArrayRef<BlockArgument> old) {
    Value offset = old.front();
    for (Operation *op : *advances) {
      Value step = getUniform(at, op->getOperand(1));
      if (step.getType() != type)
        step = arith::ExtSIOp::create(at, loc, type, step);
      offset = isa<arith::SubIOp>(op)
                   ? Value(arith::SubIOp::create(at, loc, offset, step))
                   : Value(arith::AddIOp::create(at, loc, offset, step));
    }
    return SmallVector<Value>{offset};
  };
  IRRewriter rewriter(b);
  loop = cast<scf::ForOp>(
      loop.replaceWithAdditionalYields(rewriter, zero, false, advance)
          ->getOperation());

  auto rebuild = [&](Value block, Value offset) {
    offset = splat(b, offset, getShape(initial));
    block.replaceAllUsesWith(
        isPointer
            ? Value(tt::AddPtrOp::create(b, initial.getType(), initial, offset))
            : Value(arith::AddIOp::create(b, initial, offset)));
  };
  b.setInsertionPointToStart(loop.getBody());
  rebuild(loop.getRegionIterArg(position), loop.getRegionIterArgs().back());
  b.setInsertionPointAfter(loop);
  rebuild(loop.getResult(position), loop.getResults().back());
  return loop;
}

void carryOffsets(tt::FuncOp kernel) {
  SmallVector<scf::ForOp> innerFirst;
  kernel.walk([&](scf::ForOp loop) { innerFirst.push_back(loop); });
  for (scf::ForOp loop : innerFirst)
    for (unsigned position : llvm::seq(loop.getNumResults()))
      loop = carryOffset(loop, position);
}

/// The order that puts the contiguous dimension last; empty if it is already.
static SmallVector<int32_t> getBetterOrder(Strides &strides, Value pointer) {
  ArrayRef<int64_t> shape = getShape(pointer);
  if (shape.size() < 2)
    return {};
  IndexExpr address = strides.getIndex(pointer).expr;
  IndexExpr bytes = getElementBytes(tt::getPointeeType(pointer.getType()));
  unsigned inner = getInnerDim(shape);
  if (strides.getStride(address, inner) == bytes)
    return {};
  for (unsigned dim = inner; dim-- > 0;) {
    if (strides.getStride(address, dim) == bytes) {
      auto order =
          llvm::to_vector(llvm::seq(static_cast<int32_t>(shape.size())));
      std::swap(order[dim], order[inner]);
      return order;
    }
  }
  return {};
}

void orientAccesses(tt::FuncOp kernel) {
  Strides strides([](Value) { return false; });
  SmallVector<std::pair<Operation *, SmallVector<int32_t>>> accesses;
  kernel.walk([&](Operation *op) {
    if (isa<tt::LoadOp, tt::StoreOp>(op))
      accesses.emplace_back(op, getBetterOrder(strides, op->getOperand(0)));
  });
  for (auto &[op, order] : accesses) {
    if (order.empty())
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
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

/// The carried blocks that the one at `position` is computed from, itself
/// included, if all else that it is computed from arrives transposed.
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

void orientCarried(tt::FuncOp kernel) {
  kernel.walk([](scf::ForOp loop) {
    SetVector<unsigned> positions;
    for (auto [position, result] : llvm::enumerate(loop.getResults()))
      if (getShape(result).size() == 2)
        positions.insert_range(getTransposedGroup(loop, position));
    for (unsigned position : positions)
      carryTransposed(loop, position);
  });
}

} // namespace graft::cpu
