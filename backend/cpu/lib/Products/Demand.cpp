//===- Demand.cpp - How much of a block reaches memory --------------------===//

#include "Products/Demand.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"

namespace graft::cpu {

/// The most ops that are repeated to have a mask early.
constexpr unsigned kMaxRepeatedOps = 64;

namespace {
/// Follows one dimension of a block through the ops that keep its positions
/// apart.
class DemandFinder {
public:
  explicit DemandFinder(Operation *before) : before(before) {}

  /// Returns false if the block is used in some other way.
  bool follow(Value block, unsigned dim);
  Value emit();

private:
  bool follow(OpOperand &use, unsigned dim);
  bool followCarried(scf::ForOp loop, unsigned position, unsigned dim);
  bool addMask(Value mask, unsigned dim);
  bool canRepeat(Value value, unsigned &budget);
  Value repeat(OpBuilder &b, Value value);

  Operation *before;
  SetVector<std::pair<Value, unsigned>> reached;
  /// For each store, the parts of its mask that vary along the dimension alone.
  SmallVector<SmallVector<Value>> masks;
  DominanceInfo dominance;
  IRMapping copies;
};
} // namespace

bool DemandFinder::follow(Value block, unsigned dim) {
  reached.insert({block, dim});
  for (size_t i = 0; i < reached.size(); ++i) {
    auto [value, along] = reached[i];
    for (OpOperand &use : value.getUses())
      if (!follow(use, along))
        return false;
  }
  return true;
}

bool DemandFinder::followCarried(scf::ForOp loop, unsigned position,
                                 unsigned dim) {
  // A later trip may store what this one computes, so the masks must be those
  // of every trip.
  if (loop->isAncestor(before))
    before = loop;
  reached.insert({loop.getRegionIterArg(position), dim});
  reached.insert({loop.getResult(position), dim});
  return true;
}

bool DemandFinder::follow(OpOperand &use, unsigned dim) {
  Operation *op = use.getOwner();
  unsigned position = use.getOperandNumber();
  auto reach = [&](unsigned along) {
    for (Value result : op->getResults())
      reached.insert({result, along});
    return true;
  };
  if (isa<tt::StoreOp, tt::AtomicRMWOp>(op))
    return position == 1 && op->use_empty() && addMask(getAccessMask(op), dim);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return followCarried(loop, position - loop.getNumControlOperands(), dim);
  if (isa<scf::YieldOp>(op)) {
    if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp()))
      return followCarried(loop, position, dim);
    auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
    if (branch)
      reached.insert({branch.getResult(position), dim});
    return branch;
  }
  if (!isMemoryEffectFree(op))
    return false;
  if (isElementwise(op))
    return reach(dim);
  if (auto reduce = dyn_cast<tt::ReduceOp>(op))
    return reduce.getAxis() != dim && reach(dim - (reduce.getAxis() < dim));
  if (auto scan = dyn_cast<tt::ScanOp>(op))
    return scan.getAxis() != dim && reach(dim);
  if (isa<tt::DotOp>(op)) {
    unsigned last = getShape(use.get()).size() - 1;
    return (position == 2 || dim != last - position) && reach(dim);
  }
  std::optional<View> view =
      op->getNumResults() == 1 ? getViewSource(op->getResult(0)) : std::nullopt;
  return view && view->dims[dim] >= 0 && reach(view->dims[dim]);
}

bool DemandFinder::addMask(Value mask, unsigned dim) {
  if (!mask)
    return false;
  Mask parts =
      IndexAnalysis([](Value value) { return !isBlock(value); }).getMask(mask);
  for (const Bound &bound : parts.bounds)
    parts.opaque.push_back(bound.comparison);
  SmallVector<Value> &found = masks.emplace_back();
  for (const View &part : parts.opaque)
    if (llvm::is_contained(part.dims, dim) &&
        llvm::count_if(part.dims, [](int d) { return d >= 0; }) == 1)
      found.push_back(part.value);
  return true;
}

bool DemandFinder::canRepeat(Value value, unsigned &budget) {
  if (dominance.properlyDominates(value, before))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || budget == 0 || op->getNumRegions() || !isMemoryEffectFree(op) ||
      isa<tt::DotOp>(op))
    return false;
  --budget;
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return canRepeat(operand, budget);
  });
}

Value DemandFinder::repeat(OpBuilder &b, Value value) {
  if (!copies.contains(value) && !dominance.properlyDominates(value, before)) {
    Operation *op = value.getDefiningOp();
    for (Value operand : op->getOperands())
      repeat(b, operand);
    b.clone(*op, copies);
  }
  return copies.lookupOrDefault(value);
}

/// One more than the last position at which all of `parts` are true.
static Value emitEnd(ImplicitLocOpBuilder &b, ArrayRef<Value> parts) {
  int64_t length = llvm::product_of(getShape(parts.front()));
  auto type = RankedTensorType::get(length, b.getI32Type());
  Value ends = tt::MakeRangeOp::create(b, type, 1, length + 1);
  for (Value part : parts)
    ends = arith::SelectOp::create(b, tt::ReshapeOp::create(b, length, part),
                                   ends, createInteger(b, type, 0));
  auto reduce = tt::ReduceOp::create(b, b.getI32Type(), ends, 0);
  OpBuilder::InsertionGuard guard(b);
  Block *body =
      b.createBlock(&reduce.getCombineOp(), {},
                    {b.getI32Type(), b.getI32Type()}, {b.getLoc(), b.getLoc()});
  Value later =
      arith::MaxSIOp::create(b, body->getArgument(0), body->getArgument(1));
  tt::ReduceReturnOp::create(b, later);
  return reduce->getResult(0);
}

Value DemandFinder::emit() {
  for (SmallVector<Value> &parts : masks) {
    llvm::erase_if(parts, [&](Value part) {
      unsigned budget = kMaxRepeatedOps;
      return !canRepeat(part, budget);
    });
    if (parts.empty())
      return nullptr;
  }
  ImplicitLocOpBuilder b(before->getLoc(), before);
  Value demand;
  for (SmallVector<Value> &parts : masks) {
    for (Value &part : parts)
      part = repeat(b, part);
    Value end = emitEnd(b, parts);
    demand = demand ? Value(arith::MaxSIOp::create(b, demand, end)) : end;
  }
  return demand;
}

Value emitDemand(Value block, unsigned dim, Operation *before) {
  DemandFinder finder(before);
  return finder.follow(block, dim) ? finder.emit() : nullptr;
}

} // namespace graft::cpu
