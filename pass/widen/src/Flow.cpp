//===- Flow.cpp - Which integers each integer is made of ------------------===//

#include "Widen.h"

#include "graft/Analysis/ValueFlow.h"
#include "graft/Dialect/TTG/Layout.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::triton;

namespace graft::widen {

bool isRearrangement(Operation *op) {
  return isa_and_present<SplatOp, UnsplatOp, BroadcastOp, ExpandDimsOp,
                         ReshapeOp, TransOp, CatOp, JoinOp, SplitOp, GatherOp,
                         SelectOp, arith::BitcastOp, triton::BitcastOp>(op) ||
         (op && ttg::isConvertLayout(op)) ||
         isNamed(op, "gluon.set_auto_layout");
}

Value skipRearrangements(Value value) {
  while (isRearrangement(value.getDefiningOp()) &&
         value.getDefiningOp()->getNumOperands() == 1)
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

bool isUnsignedOp(Operation *op) {
  if (auto compare = dyn_cast<CmpIOp>(op))
    return compare.getPredicate() >= CmpIPredicate::ult;
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getUnsignedCmp();
  return isa<DivUIOp, RemUIOp, CeilDivUIOp, ShRUIOp, MinUIOp, MaxUIOp, ExtUIOp,
             UIToFPOp>(op);
}

bool readsHighBits(Operation *op) {
  return isa_and_present<DivSIOp, DivUIOp, RemSIOp, RemUIOp, CeilDivSIOp,
                         CeilDivUIOp, FloorDivSIOp, ShRSIOp, ShRUIOp, MinSIOp,
                         MinUIOp, MaxSIOp, MaxUIOp, math::AbsIOp>(op);
}

bool isExtension(Operation *op) {
  return isa_and_present<ExtSIOp, ExtUIOp>(op) &&
         hasWidth(op->getOperand(0), 32) && hasWidth(op->getResult(0), 64);
}

std::pair<Value, Value> getPointerAndMask(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::pair<Value, Value>>(op)
      .Case<LoadOp, StoreOp, AtomicRMWOp, AtomicLoadOp, AtomicStoreOp>(
          [](auto access) -> std::pair<Value, Value> {
            return {access.getPtr(), access.getMask()};
          })
      .Case<AtomicCASOp, AtomicPollOp>(
          [](auto access) -> std::pair<Value, Value> {
            return {access.getPtr(), Value()};
          })
      .Default(std::pair<Value, Value>());
}

/// For an operand of a reduction or a scan, or of its combiner's terminator.
static SmallVector<Value> getCombined(Operation *op, unsigned place) {
  Block &combiner = op->getRegion(0).front();
  return {op->getResult(place), combiner.getArgument(place),
          combiner.getArgument(op->getNumResults() + place)};
}

static SmallVector<Value> findTargets(OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned place = use.getOperandNumber();
  if ((isa<SelectOp>(op) && place == 0) || (isa<GatherOp>(op) && place == 1))
    return {};
  if (isRearrangement(op) || readsHighBits(op) || isExtension(op) ||
      isa<AddIOp, SubIOp, MulIOp, ShLIOp, AndIOp, OrIOp, XOrIOp>(op))
    return op->getResults();
  if (isa<ReduceOp, ScanOp>(op))
    return getCombined(op, place);
  if (isa<ReduceReturnOp, ScanReturnOp>(op))
    return getCombined(op->getParentOp(), place);
  if (auto map = dyn_cast<MapElementwiseOp>(op))
    return llvm::to_vector_of<Value>(map.getScalarOp().getArguments().slice(
        place * map.getPack(), map.getPack()));
  if (isa<MapElementwiseReturnOp>(op)) {
    auto map = cast<MapElementwiseOp>(op->getParentOp());
    return {map->getResult(place / map.getPack())};
  }
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && place < loop.getNumControlOperands())
    return {loop.getInductionVar()};
  if (auto branch = dyn_cast<BranchOpInterface>(op)) {
    if (auto argument = branch.getSuccessorBlockArgument(place))
      return {*argument};
    return {};
  }
  return getOutgoing(use);
}

static bool isInteger(Value value) {
  return isa<IntegerType>(getElementTypeOrSelf(value));
}

Flow::Flow(ModuleOp module) {
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::copy_if(block.getArguments(), std::back_inserter(values),
                      isInteger);
    llvm::copy_if(op->getResults(), std::back_inserter(values), isInteger);
    for (OpOperand &use : op->getOpOperands()) {
      if (!isInteger(use.get()))
        continue;
      for (Value target : findTargets(use)) {
        if (!isInteger(target))
          continue;
        sources[target].push_back(&use);
        targets[&use].push_back(target);
      }
    }
  });
}

ArrayRef<OpOperand *> Flow::getSources(Value value) const {
  auto found = sources.find(value);
  return found == sources.end() ? ArrayRef<OpOperand *>() : found->second;
}

ArrayRef<Value> Flow::getTargets(OpOperand &use) const {
  auto found = targets.find(&use);
  return found == targets.end() ? ArrayRef<Value>() : found->second;
}

} // namespace graft::widen
