//===- Hints.cpp - Tells Triton the divisibility of a launch's arguments --===//
//
// Each fact that is read can cost the user another compilation, so only the
// arguments that keep an access narrow are asked about.
//
//===----------------------------------------------------------------------===//

#include "Widths.h"

#include "graft/Analysis/Ranges.h"
#include "graft/Support/Launch.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

/// In a smaller block, each thread has one element anyway.
static constexpr int64_t kLeastPerThread = 2;

using Arguments = llvm::SetVector<Value>;

bool align::dependsOnOrder(Operation *op) {
  if (!isa<tt::ReduceOp, tt::ScanOp>(op))
    return false;
  Block &combiner = op->getRegion(0).front();
  return !llvm::hasNItems(combiner, 2) ||
         (isa<FloatType>(combiner.getArgument(0).getType()) &&
          !isa<arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp,
               arith::MinimumFOp>(combiner.front()));
}

/// Whether a dot decides the layout of what `op` reduces.
static bool followsDot(Operation *op) {
  bool isFound = false;
  visitSources(op->getOperands(), [&](Value value) {
    Operation *source = value.getDefiningOp();
    isFound |= isa_and_present<tt::DotOp, tt::DotScaledOp>(source);
    return !getShape(value).empty() &&
           !isa_and_present<tt::ReduceOp, tt::LoadOp>(source);
  });
  return isFound;
}

DenseSet<ArrayRef<int64_t>> align::findSummedShapes(tt::FuncOp function) {
  DenseSet<ArrayRef<int64_t>> shapes;
  function.walk([&](Operation *op) {
    if (dependsOnOrder(op) && !followsDot(op))
      visitSources(op->getOperands(), [&](Value value) {
        if (getShape(value).empty())
          return false;
        shapes.insert(getShape(value));
        return !isa_and_present<tt::LoadOp, tt::DotOp, tt::DotScaledOp>(
            value.getDefiningOp());
      });
  });
  return shapes;
}

/// Adds the arguments without a hint that `roots` are computed from.
static void addArguments(ValueRange roots, Widths &widths, Arguments &found) {
  visitSources(roots, [&](Value value) {
    if (isKernelArgument(widths.indices.getAtom(value)) &&
        isa<IntegerType, tt::PointerType>(value.getType()) &&
        !value.getType().isInteger(1) && widths.axes.getDivisor(value) == 1)
      found.insert(value);
    return !value.getDefiningOp() || isPure(value.getDefiningOp());
  });
}

/// Adds the arguments that keep `expr` from being a multiple of `wanted`.
/// False if it would be no multiple of twice `least` whatever they were.
static bool addLimiting(const IndexExpr &expr, int64_t least, int64_t wanted,
                        Widths &widths, Arguments &found) {
  for (const IndexExpr::Term &term : expr.getTerms()) {
    IndexExpr product = term.coefficient;
    Arguments own;
    for (const Atom &factor : term.factors) {
      product = product * factor;
      if (factor.view.value && factor.kind != Atom::Kind::Trip)
        addArguments(factor.view.value, widths, own);
    }
    int64_t divisor = widths.axes.getDivisor(product);
    // A remainder counts up from a multiple of its period.
    bool isPeriodic = product.contains([&](const Atom &atom) {
      return widths.indices.getPeriodic(atom).has_value();
    });
    if (own.empty() && divisor <= least && !isPeriodic)
      return false;
    if (divisor < wanted)
      found.insert_range(own);
  }
  return true;
}

static Arguments findLimiting(const BlockAccess &access, Widths &widths) {
  std::optional<unsigned> axis = widths.getAxis(access);
  if (!axis)
    return {};
  Arguments found;
  IndexExpr address = widths.indices.getIndex(access.pointer).expr;
  if (!addLimiting(address.substitute(Atom::lane(*axis), 0), access.bytes,
                   kVectorBytes, widths, found))
    return {};
  Mask mask =
      widths.getVaryingMask(access.mask, *axis, View::of(access.pointer).dims);
  for (const Bound &bound : mask.bounds) {
    bool falls = bound.expr.getStride(*axis) == IndexExpr(-1);
    addLimiting(bound.expr.substitute(Atom::lane(*axis), 0) + int64_t{falls}, 0,
                access.getFullWidth(), widths, found);
  }
  return found;
}

/// Whether `op` breaks a run of consecutive numbers. Up to 3.6, Triton then
/// takes the divisibility of the run's first for that of all.
static bool breaksRun(Operation *op, AxisModel &axes) {
  if (!isa_and_present<arith::AddIOp, arith::SubIOp, tt::AddPtrOp,
                       arith::SelectOp, arith::MinSIOp, arith::MaxSIOp,
                       arith::MinUIOp, arith::MaxUIOp>(op))
    return false;
  Value first = op->getOperand(op->getNumOperands() - 2);
  Value second = op->getOperands().back();
  bool adds = isa<arith::AddIOp, tt::AddPtrOp>(op);
  return llvm::any_of(llvm::seq<int>(getShape(first).size()), [&](int dim) {
    AxisBelief a = axes.get(first, dim);
    AxisBelief b = axes.get(second, dim);
    bool shifts = (b.isUniform && (adds || isa<arith::SubIOp>(op))) ||
                  (a.isUniform && adds);
    return (a.maybeConsecutive || b.maybeConsecutive) && !shifts;
  });
}

/// The arguments from whose hints some release would draw a wrong conclusion,
/// or meet a fault of wide loads.
static Arguments findMisleading(tt::FuncOp kernel, Widths &widths) {
  Arguments found;
  std::optional<RangeAnalysis> ranges;
  kernel.walk([&](Operation *op) {
    if (auto load = dyn_cast<tt::LoadOp>(op);
        load && load.getOther() &&
        (hasSpillingOther(load) ||
         (!getScalar(load.getOther()) && !getUniformConstant(load.getOther()))))
      addArguments({load.getPtr(), load.getMask()}, widths, found);
    // That divisibility does harm along a dimension that is added later.
    if (isa<tt::ExpandDimsOp>(op))
      visitSources(op->getOperands(), [&](Value value) {
        if (breaksRun(value.getDefiningOp(), widths.axes))
          addArguments(value, widths, found);
        return !getShape(value).empty();
      });
    // Triton thinks that a quotient repeats below zero too.
    if (!isa<arith::DivSIOp, arith::RemSIOp>(op) ||
        !widths.indices.getIndex(op->getOperand(0)).expr.contains(isVarying))
      return;
    if (!ranges)
      ranges.emplace(kernel, RangeAssumptions{true, true});
    if (!ranges->isNonNegative(op->getOperand(0)))
      addArguments(op->getOperands(), widths, found);
  });
  return found;
}

/// The places that need a barrier, once a write and another access of its
/// tensor may differ in their layouts.
static SmallVector<Operation *> findHandovers(tt::FuncOp kernel) {
  SmallVector<Operation *> places;
  kernel.walk([&](Operation *write) {
    if (!isBlockAccess(write) || isa<tt::LoadOp>(write))
      return;
    // Two stores, or two atomics, have the same layout at the same address.
    auto conflicts = [&](Operation *op) {
      return isBlockAccess(op) && op->getName() != write->getName() &&
             shareOrigin(op, write);
    };
    if (isExposedAfter(write, conflicts))
      places.push_back(write->getNextNode());
    if (isExposedBefore(write, [&](Operation *op) {
          return conflicts(op) && !isComputedFrom(write->getOperand(1), op);
        }))
      places.push_back(write);
  });
  return places;
}

void align::hintDivisibility(tt::FuncOp kernel, const Policy &policy) {
  Widths widths;
  Arguments wanted;
  Arguments summed;
  for (const BlockAccess &access : BlockAccess::findAll(kernel)) {
    Arguments limiting = findLimiting(access, widths);
    int64_t size = cast<ShapedType>(access.pointer.getType()).getNumElements();
    if (size < kLeastPerThread * policy.threads && !policy.always)
      continue;
    if (!policy.isSummed(access.pointer)) {
      wanted.insert_range(limiting);
      continue;
    }
    addArguments({access.pointer, access.mask}, widths, summed);
    if (!limiting.empty())
      access.op->emitRemark("no hints: the order of a sum would then depend on "
                            "the row's address, which `reorder` allows");
  }
  wanted.set_subtract(summed);
  if (wanted.empty())
    return;
  wanted.set_subtract(findMisleading(kernel, widths));
  SmallVector<Operation *> handovers = findHandovers(kernel);
  if (auto *slowed = llvm::find_if(handovers, isInPipelinedLoop);
      slowed != handovers.end()) {
    (*slowed)->emitRemark("no hints: this loop reads what it writes, and would "
                          "need a barrier");
    return;
  }

  bool isHinted = false;
  for (Value each : wanted) {
    int64_t divisor = getLaunchDivisibility(each);
    if (divisor == 1)
      continue;
    isHinted = true;
    kernel.setArgAttr(cast<BlockArgument>(each).getArgNumber(),
                      "tt.divisibility",
                      Builder(kernel).getI32IntegerAttr(divisor));
    kernel.emitRemark("argument ") << cast<BlockArgument>(each).getArgNumber()
                                   << " is a multiple of " << divisor;
  }
  if (isHinted)
    for (Operation *place : handovers)
      if (!isa_and_present<tt::BarrierOp>(place->getPrevNode()))
        insertBarrierBefore(place);
}
