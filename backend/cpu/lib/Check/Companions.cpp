//===- Companions.cpp - An integer that goes along with each value --------===//

#include "Check/Companions.h"

namespace graft::cpu {

static bool passesValues(Operation *op) {
  return isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::ExecuteRegionOp>(op);
}

SmallVector<Value, 2> getDestinations(OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned position = use.getOperandNumber();
  if (auto branch = dyn_cast<BranchOpInterface>(op)) {
    if (auto argument = branch.getSuccessorBlockArgument(position))
      return {*argument};
    return {};
  }
  if (isa<scf::ConditionOp>(op) && position > 0) {
    auto loop = cast<scf::WhileOp>(op->getParentOp());
    return {loop.getResult(position - 1),
            loop.getAfterArguments()[position - 1]};
  }
  bool isYield = isa<scf::YieldOp>(op);
  Operation *holder = isYield ? op->getParentOp() : op;
  if (auto loop = dyn_cast<scf::WhileOp>(holder))
    return {loop.getBeforeArguments()[position]};
  if (auto loop = dyn_cast<scf::ForOp>(holder)) {
    unsigned first = isYield ? 0 : loop.getNumControlOperands();
    if (position < first)
      return {};
    return {loop.getResult(position - first),
            loop.getRegionIterArg(position - first)};
  }
  if (isYield)
    return {holder->getResult(position)};
  return {};
}

void Companions::threadThroughControlFlow(tt::FuncOp kernel, bool isEager) {
  kernel.walk([&](Operation *op) {
    if (passesValues(op))
      addResults(op);
  });
  kernel.walk([&](Block *block) {
    if (!block->isEntryBlock() || passesValues(block->getParentOp()))
      addArguments(block);
  });
  SmallVector<Operation *> ops;
  kernel.walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops) {
    addOperands(op);
    for (Value result : op->getResults())
      if (isEager && isCarried(result))
        get(result);
  }
}

void Companions::addArguments(Block *block) {
  bool hasCounter = isa<scf::ForOp>(block->getParentOp());
  for (Value argument :
       llvm::to_vector(block->getArguments().drop_front(hasCounter)))
    if (isCarried(argument))
      companions[argument] =
          block->addArgument(getType(argument), argument.getLoc());
}

void Companions::addResults(Operation *op) {
  auto carried = llvm::filter_to_vector(
      op->getResults(), [&](Value result) { return isCarried(result); });
  if (carried.empty())
    return;
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(),
                       op->getAttrDictionary().getValue());
  for (Value result : carried)
    state.addTypes(getType(result));
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *wider = OpBuilder(op).create(state);
  unsigned next = op->getNumResults();
  ValueRange results = wider->getResults().take_front(next);
  for (OpResult result : carried) {
    companions[results[result.getResultNumber()]] = wider->getResult(next++);
    noteReplacement(result, results[result.getResultNumber()]);
  }
  op->replaceAllUsesWith(results);
  op->erase();
}

void Companions::addOperands(Operation *op) {
  auto append = [&](MutableOperandRange operands) {
    SmallVector<Value> more;
    for (OpOperand &operand : operands)
      if (isCarried(getDestinations(operand).front()))
        more.push_back(get(operand.get()));
    operands.append(more);
  };
  if (auto loop = dyn_cast<scf::ForOp>(op))
    append(loop.getInitArgsMutable());
  else if (auto test = dyn_cast<scf::ConditionOp>(op))
    append(test.getArgsMutable());
  else if (isa<scf::WhileOp, scf::YieldOp>(op))
    append(MutableOperandRange(op));
  else if (auto branch = dyn_cast<BranchOpInterface>(op))
    for (unsigned i : llvm::seq(op->getNumSuccessors()))
      append(branch.getSuccessorOperands(i).getMutableForwardedOperands());
}

Value Companions::get(Value value) {
  if (Value known = companions.lookup(value))
    return known;
  ImplicitLocOpBuilder b(value.getLoc(), value.getContext());
  b.setInsertionPointAfterValue(value);
  Value companion = compute(b, value);
  return companions[value] = companion;
}

bool Companions::rearranges(Operation *op) {
  return isa_and_present<arith::SelectOp, tt::SplatOp, tt::UnsplatOp,
                         tt::BroadcastOp, tt::ExpandDimsOp, tt::ReshapeOp,
                         tt::TransOp, tt::JoinOp, tt::SplitOp, tt::CatOp,
                         tt::GatherOp>(op);
}

Value Companions::rearrange(ImplicitLocOpBuilder &b, Value value) {
  Operation *op = value.getDefiningOp();
  Operation *copy = b.clone(*op);
  for (OpOperand &operand : copy->getOpOperands()) {
    unsigned position = operand.getOperandNumber();
    bool steers = isa<arith::SelectOp>(op)
                      ? position == 0
                      : isa<tt::GatherOp>(op) && position == 1;
    if (!steers)
      operand.set(get(operand.get()));
  }
  for (Value result : copy->getResults())
    result.setType(getType(result));
  return copy->getResult(cast<OpResult>(value).getResultNumber());
}

} // namespace graft::cpu
