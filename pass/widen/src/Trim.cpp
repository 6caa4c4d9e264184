//===- Trim.cpp - Keeps in 32 bits what fits them -------------------------===//
//
// The range analysis runs on a copy in which the whole plan has been carried
// out, and so gives bounds on the exact values.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace graft::widen {

/// An unsigned value within this of 2^32 is taken for a small negative one, as
/// in `x & ~15`.
static constexpr int64_t kLargestStepBack = 1 << 24;

RangeAssumptions getAssumptions(ModuleOp module, bool cudaGrid) {
  RangeAssumptions assumptions;
  auto limit = [&](auto op, Interval range) {
    if (cudaGrid && op.getAxisAsInt() > 0)
      assumptions.given[op] = range;
  };
  module.walk([&](triton::GetProgramIdOp op) { limit(op, {0, 65534}); });
  module.walk([&](triton::GetNumProgramsOp op) { limit(op, {1, 65535}); });
  return assumptions;
}

/// Whether `value` holds what was cast from a signed type. It keeps its sign,
/// since adding it to an unsigned value is meant to subtract.
static bool isCastFromSigned(Value value, const Flow &flow) {
  SetVector<Value> parts(llvm::from_range, ValueRange(value));
  for (size_t next = 0; next < parts.size(); ++next) {
    Operation *op = parts[next].getDefiningOp();
    if (isa_and_present<arith::BitcastOp, triton::BitcastOp>(op))
      return true;
    if (!readsHighBits(op))
      for (OpOperand *source : flow.getSources(parts[next]))
        parts.insert(source->get());
  }
  return false;
}

/// Notes how the values that enter the wide arithmetic are to be read.
static void addSigns(Plan &plan, ModuleOp module, const Flow &flow,
                     const RangeAnalysis &ranges,
                     const DenseSet<Value> &unsignedValues) {
  module.walk([&](Operation *op) {
    bool isUnsigned = isUnsignedOp(op);
    auto holdsUnsigned = [&](Value each) {
      return unsignedValues.contains(each);
    };
    if (isa<arith::CmpIOp>(op))
      isUnsigned |= llvm::any_of(op->getOperands(), holdsUnsigned);
    for (OpOperand &use : op->getOpOperands()) {
      if (!plan.takesWide(use, flow))
        continue;
      Value value = use.get();
      if (isUnsigned && (!isa<scf::ForOp>(op) || use.getOperandNumber() < 3))
        plan.mayBeNegative.insert(&use);
      if (plan.wide.contains(value) ||
          ranges.getRange(value)->min >= -kLargestStepBack)
        continue;
      if (getUniformConstant(value)
              ? llvm::any_of(flow.getTargets(use), holdsUnsigned)
              : holdsUnsigned(value) && !isCastFromSigned(value, flow))
        plan.zeroExtended.insert(&use);
    }
  });
}

/// Bounds on the exact value of each of the plan's wide values.
static DenseMap<Value, Interval>
getExactRanges(const Plan &plan, ModuleOp module, bool cudaGrid) {
  IRMapping copies;
  OwningOpRef<ModuleOp> copy(cast<ModuleOp>(module->clone(copies)));
  auto translate = [&](const auto &uses, auto &into) {
    for (OpOperand *use : uses)
      into.insert(&copies.lookup(use->getOwner())
                       ->getOpOperand(use->getOperandNumber()));
  };
  Plan trial;
  for (Value value : plan.wide)
    trial.wide.insert(copies.lookup(value));
  translate(plan.readers, trial.readers);
  translate(plan.zeroExtended, trial.zeroExtended);
  translate(plan.mayBeNegative, trial.mayBeNegative);
  retype(trial, *copy, Flow(*copy));

  RangeAnalysis ranges(*copy, getAssumptions(*copy, cudaGrid));
  DenseMap<Value, Interval> exact;
  for (Value value : plan.wide)
    exact[value] = *ranges.getRange(copies.lookup(value));
  return exact;
}

void trim(Plan &plan, ModuleOp module, const Flow &flow,
          const RangeAnalysis &ranges, bool cudaGrid) {
  DenseSet<Value> unsignedValues = findUnsigned(flow);
  plan.close(flow);
  addSigns(plan, module, flow, ranges, unsignedValues);
  DenseMap<Value, Interval> exact = getExactRanges(plan, module, cudaGrid);
  auto rangeOf = [&](OpOperand &use) {
    if (plan.wide.contains(use.get()))
      return exact[use.get()];
    return plan.zeroExtended.contains(&use) ? Interval{0, UINT32_MAX}
                                            : *ranges.getRange(use.get());
  };
  auto fits = [&](Value value) {
    if (!plan.wide.contains(value))
      return true;
    Interval range = exact[value];
    return fitsSigned(range) || (unsignedValues.contains(value) &&
                                 range.min >= 0 && range.max <= UINT32_MAX);
  };

  Plan needed;
  for (Value value : plan.wide) {
    if (fits(value))
      needed.fitting.insert(value);
    Operation *op = value.getDefiningOp();
    bool isNeeded = !fits(value) || (readsHighBits(op) &&
                                     !llvm::all_of(op->getOperands(), fits));
    if (auto loop = scf::getForInductionVarOwner(value)) {
      Interval upper = rangeOf(loop.getUpperBoundMutable());
      Interval step = rangeOf(loop.getStepMutable());
      isNeeded |= !fitsSigned(rangeOf(loop.getLowerBoundMutable())) ||
                  !fitsSigned(upper) || !fitsSigned(step) ||
                  !llvm::isInt<32>(exact[value].max + step.max);
    }
    // Nothing is known inside a combiner, but its results bound all it sees.
    Operation *parent = value.getParentBlock()->getParentOp();
    if (isa<triton::ReduceOp, triton::ScanOp>(parent) &&
        llvm::all_of(parent->getResults(), [&](Value result) {
          return plan.wide.contains(result) && fits(result);
        }))
      continue;
    if (isNeeded)
      needed.wide.insert(value);
  }
  needed.close(flow);
  for (OpOperand *use : plan.readers) {
    Operation *op = use->getOwner();
    if (!llvm::all_of(op->getOperands(), fits) ||
        (isExtension(op) && needed.wide.contains(use->get())))
      needed.readers.insert(use);
  }
  module.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      if (!needed.takesWide(use, flow))
        continue;
      Interval range = rangeOf(use);
      if (!needed.wide.contains(use.get()) && !fitsSigned(range))
        needed.zeroExtended.insert(&use);
      if (plan.mayBeNegative.contains(&use) && range.min < 0)
        needed.mayBeNegative.insert(&use);
    }
  });
  plan = std::move(needed);
}

} // namespace graft::widen
