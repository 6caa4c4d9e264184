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
  return llvm::any_of(op->getRegion(0).getOps(), [](Operation &each) {
    return llvm::any_of(each.getResultTypes(), llvm::IsaPred<FloatType>) &&
           !isa<arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp,
                arith::MinimumFOp, arith::SelectOp>(each);
  });
}

DenseSet<ArrayRef<int64_t>> align::findSummedShapes(tt::FuncOp function) {
  DenseSet<ArrayRef<int64_t>> shapes;
  function.walk([&](Operation *op) {
    if (!dependsOnOrder(op))
      return;
    SmallVector<ArrayRef<int64_t>> found;
    bool followsDot = false;
    visitSources(op->getOperands(), [&](Value value) {
      Operation *source = value.getDefiningOp();
      if (getShape(value).empty() || isa_and_present<tt::ReduceOp>(source))
        return false;
      followsDot |= isa_and_present<tt::DotOp, tt::DotScaledOp>(source);
      found.push_back(getShape(value));
      return !isa_and_present<tt::LoadOp>(source);
    });
    // Then the dot decides the layout.
    if (!followsDot)
      shapes.insert(found.begin(), found.end());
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

/// From more hints, some releases would draw a wrong conclusion: that a
/// quotient repeats below zero too, or that a load repeats its `other`.
static Arguments findMisleading(tt::FuncOp kernel, Widths &widths) {
  Arguments found;
  std::optional<RangeAnalysis> ranges;
  kernel.walk([&](Operation *op) {
    if (op->getNumResults() != 1)
      return;
    for (int dim : llvm::seq<int>(getShape(op->getResult(0)).size())) {
      auto load = dyn_cast<tt::LoadOp>(op);
      if (load && load.getOther() &&
          !widths.axes.get(load.getOther(), dim).isUniform)
        addArguments({load.getPtr(), load.getMask()}, widths, found);
      if (!isa<arith::DivSIOp, arith::RemSIOp>(op) ||
          !widths.indices.getIndex(op->getOperand(0)).expr.variesAlong(dim))
        continue;
      if (!ranges)
        ranges.emplace(kernel, RangeAssumptions{true, true});
      if (!ranges->isNonNegative(op->getOperand(0)))
        addArguments(op->getOperands(), widths, found);
    }
  });
  return found;
}

/// The places that need a barrier, once a store and another access of its
/// tensor may differ in their layouts.
static SmallVector<Operation *> findHandovers(ArrayRef<BlockAccess> accesses) {
  SmallVector<Operation *> places;
  for (const BlockAccess &access : accesses) {
    auto store = dyn_cast<tt::StoreOp>(access.op);
    if (!store)
      continue;
    SmallVector<BlockArgument> origins = getPointerOrigins(access.pointer);
    auto readsIt = [&](Operation *op) {
      auto load = dyn_cast<tt::LoadOp>(op);
      return load && !getShape(load).empty() &&
             llvm::any_of(getPointerOrigins(load.getPtr()), [&](auto origin) {
               return llvm::is_contained(origins, origin);
             });
    };
    if (isExposedAfter(store, readsIt))
      places.push_back(store->getNextNode());
    if (isExposedBefore(store, [&](Operation *op) {
          return readsIt(op) && !isComputedFrom(store.getValue(), op);
        }))
      places.push_back(store);
  }
  return places;
}

void align::hintDivisibility(tt::FuncOp kernel, const Policy &policy) {
  Widths widths;
  Arguments wanted;
  Arguments summed;
  SmallVector<BlockAccess, 0> accesses = BlockAccess::findAll(kernel);
  for (const BlockAccess &access : accesses) {
    Arguments limiting = findLimiting(access, widths);
    int64_t size = cast<ShapedType>(access.pointer.getType()).getNumElements();
    if (size < kLeastPerThread * policy.threads && !policy.always)
      continue;
    (policy.isSummed(access.pointer) ? summed : wanted).insert_range(limiting);
    if (policy.isSummed(access.pointer) && !limiting.empty())
      access.op->emitRemark("no hints: the order of a sum would then depend on "
                            "the row's address, which `reorder` allows");
  }
  wanted.set_subtract(summed);
  if (wanted.empty())
    return;
  wanted.set_subtract(findMisleading(kernel, widths));
  SmallVector<Operation *> handovers = findHandovers(accesses);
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
