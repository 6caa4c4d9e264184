//===- Foresight.cpp - The code that Triton's later passes will see -------===//

#include "Foresight.h"

#include "Pipelining.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace errata {

LogicalResult simplify(ModuleOp module) {
  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  passes.addPass(createCSEPass());
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createSCCPPass());
  passes.addPass(createCanonicalizerPass());
  return passes.run(module);
}

namespace {
/// Writes, before a pipelined loop, the loads that its first trips issue.
class Prologue {
public:
  explicit Prologue(scf::ForOp pipelined)
      : b(pipelined), pipelined(pipelined),
        loads(getPrefetchedLoads(pipelined)) {}

  void copyTrips(scf::ForOp loop, int trips);

private:
  /// Null if it comes from something in the loop that has not been copied.
  Value getCopy(Value value) const {
    return pipelined->isAncestor(value.getParentRegion()->getParentOp())
               ? copies.lookupOrNull(value)
               : value;
  }
  void forget(ValueRange values) {
    for (Value each : values)
      copies.erase(each);
  }
  bool canCopy(Operation &op) const;
  void copy(Operation &op);

  OpBuilder b;
  scf::ForOp pipelined;
  SmallVector<Operation *> loads;
  IRMapping copies;
};
} // namespace

bool Prologue::canCopy(Operation &op) const {
  auto lacksOperand = [&](Operation *each) {
    return llvm::any_of(each->getOperands(), [&](Value operand) {
      return !op.isAncestor(operand.getParentRegion()->getParentOp()) &&
             !getCopy(operand);
    });
  };
  bool mayLocate =
      isMemoryEffectFree(&op) && llvm::any_of(op.getResults(), [](Value each) {
        return !isa<FloatType>(elementOf(each));
      });
  return (mayLocate || llvm::is_contained(loads, &op)) &&
         !holds(op, lacksOperand);
}

void Prologue::copy(Operation &op) {
  // MLIR gives a block no new argument for one that is already mapped.
  op.walk([&](Block *block) { forget(block->getArguments()); });
  // Nothing reads a copied load, but it must stay.
  if (auto load = dyn_cast<tt::LoadOp>(b.clone(op, copies)))
    load.setIsVolatile(true);
}

void Prologue::copyTrips(scf::ForOp loop, int trips) {
  Value counter = getCopy(loop.getLowerBound()), step = getCopy(loop.getStep());
  if (loads.empty() || !counter || !step)
    return;
  ValueRange carried = loop.getInitArgs();
  for (int trip = 0; trip < trips; ++trip) {
    copies.map(loop.getRegionIterArgs(),
               llvm::map_to_vector(carried,
                                   [&](Value each) { return getCopy(each); }));
    copies.map(loop.getInductionVar(), counter);
    for (Operation &op : loop.getBody()->without_terminator()) {
      // A flattened nest starts with its inner loop's first trips.
      if (auto inner = dyn_cast<scf::ForOp>(op); inner && isReshaped(pipelined))
        return copyTrips(inner, trips);
      if (canCopy(op))
        copy(op);
      else
        forget(op.getResults());
    }
    counter = arith::AddIOp::create(b, loop.getLoc(), counter, step);
    carried = loop.getYieldedValues();
  }
}

/// Writes the loop's last trips once more after it.
static void copyLastTrips(scf::ForOp loop, int trips) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop->getNextNode());
  Value first = loop.getLowerBound(), step = loop.getStep();
  Value span = arith::SubIOp::create(b, loop.getUpperBound(), first);
  Value count = arith::CeilDivSIOp::create(b, span, step);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(loop->getUses()));
  SmallVector<Value> carried(loop.getResults());
  for (int left = trips; left > 0; --left) {
    Value trip = arith::SubIOp::create(b, count,
                                       createInteger(b, count.getType(), left));
    Value counter =
        arith::AddIOp::create(b, first, arith::MulIOp::create(b, trip, step));
    IRMapping copies;
    copies.map(loop.getInductionVar(), counter);
    copies.map(loop.getRegionIterArgs(), carried);
    for (Operation &op : loop.getBody()->without_terminator())
      b.clone(op, copies);
    for (auto [value, yielded] : llvm::zip(carried, loop.getYieldedValues()))
      value = copies.lookupOrDefault(yielded);
  }
  for (OpOperand *use : uses)
    use->set(carried[cast<OpResult>(use->get()).getResultNumber()]);
}

OwningOpRef<ModuleOp> foresee(Search &search) {
  OwningOpRef<ModuleOp> copy = search.module.clone();
  if (!search.isOnTTGIR)
    for (auto [loop, stages] : getPipelinedLoops(*copy, search.numStages)) {
      Prologue(loop).copyTrips(loop, stages - 1);
      if (search.copiesLastTrips && !getPrefetchedLoads(loop).empty())
        copyLastTrips(loop, stages - 1);
    }
  if (failed(simplify(*copy)))
    search.module.emitWarning(
        "could not simplify the kernel; a fault may be missed");
  return copy;
}

} // namespace errata
