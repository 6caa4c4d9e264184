//===- Workload.cpp - What a loop reads and computes ----------------------===//

#include "Plan/Workload.h"

#include "Plan/Tiling.h"
#include "graft/Analysis/IndexAnalysis.h"

namespace graft::cpu {

Workload::Workload(const BufferPlan &plan, ArrayRef<Task> tasks)
    : Workload(plan, tasks.front().getShape()) {
  for (const Task &task : tasks)
    addTask(task);
}

void Workload::addTask(const Task &task) {
  if (task.kind == Task::Kind::Define) {
    expand(View::of(task.value), true);
    return;
  }
  if (task.kind == Task::Kind::Copy) {
    add(task.value);
    return;
  }
  for (OpOperand &operand : task.op->getOpOperands())
    if (task.kind != Task::Kind::StoreStaged || operand.getOperandNumber() != 1)
      add(operand.get());
  for (Region &combiner : task.op->getRegions()) {
    combiner.walk([&](Operation *nested) {
      cost += nested->getNumResults() ? getCost(nested) : 0;
      for (Value operand : nested->getOperands())
        if (!combiner.isAncestor(operand.getParentRegion()))
          others.insert(operand);
    });
  }
}

/// A block that is the same along each row takes no vector registers.
bool Workload::movesAlongRow(const View &view) const {
  return shape.empty() || llvm::is_contained(view.dims, getInnerDim(shape));
}

void Workload::visit(const View &view, bool isInOrder) {
  Value value = view.value;
  if (!seen.insert({value, isInOrder}).second)
    return;
  if (isBlock(value) && !plan.isStored(value)) {
    expand(view, isInOrder);
    return;
  }
  if (isBlock(value) && !plan.isOpaque(value)) {
    // Addresses are evaluated ahead of the loop, so an earlier loop must define
    // this block.
    isInOrder = false;
    expand(view, false);
  }
  bool isHere =
      isBlock(value) && isInOrder && getShape(value) == ArrayRef(shape);
  (isHere ? inOrder : others).insert(value);
  if (isBlock(value) && movesAlongRow(view))
    elementBytes = std::max(elementBytes, getElementBytes(value.getType()));
}

void Workload::expand(const View &view, bool isInOrder) {
  Operation *op = view.value.getDefiningOp();
  ops.push_back(op);
  if (!plan.isAddressing(view.value)) {
    cost += getCost(op);
    if (movesAlongRow(view))
      elementBytes =
          std::max(elementBytes, getElementBytes(view.value.getType()));
  }
  if (std::optional<View> source = getViewSource(view.value)) {
    isInOrder &= !isa<tt::BroadcastOp, tt::TransOp>(op);
    for (int &dim : source->dims)
      dim = dim < 0 ? dim : view.dims[dim];
    visit(*source, isInOrder);
    return;
  }
  if (isa<tt::LoadOp>(op))
    loads.push_back(view);
  if (isInOrder && !plan.isStored(view.value) &&
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    divisions.push_back(view);
  bool keepsOrder = isElementwise(op) || isa<tt::LoadOp>(op);
  for (Value operand : op->getOperands())
    visit(keepsOrder && isBlock(operand) ? View{operand, view.dims}
                                         : View::of(operand),
          isInOrder && keepsOrder);
}

int64_t Workload::getWidth(const Machine &machine) const {
  // Several vectors at once hide latency, until the body is too long to decode.
  int64_t vectors = cost <= 250 ? 4 : cost <= 600 ? 2 : 1;
  int64_t lanes = machine.vectorBytes / std::max<int64_t>(elementBytes, 4);
  return std::min<int64_t>(
      std::max<int64_t>(vectors * lanes, machine.vectorBytes / 4), kMaxWidth);
}

} // namespace graft::cpu
