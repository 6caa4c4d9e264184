//===- Coalesce.cpp - Lays narrow accesses out across the threads ---------===//
//
// Triton gives each thread as many neighbours as the best aligned pointer
// allows, even if a mask then has them moved one by one. Every instruction of a
// warp thus touches eight times the memory that it uses.
//
//===----------------------------------------------------------------------===//

#include "Widths.h"

#include "graft/Analysis/Loops.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

/// Of other atoms, Triton may know a greater divisor than its model does.
static bool isModelledExactly(const IndexExpr &expr) {
  return !expr.contains([](const Atom &atom) {
    return atom.view.value && !isKernelArgument(atom) &&
           isa_and_present<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp,
                           arith::DivSIOp, arith::DivUIOp>(
               atom.view.value.getDefiningOp()) &&
           atom.kind == Atom::Kind::Symbol;
  });
}

static void coalesceShape(ArrayRef<BlockAccess> accesses,
                          const Policy &policy) {
  Widths widths;
  std::optional<unsigned> axis;
  SmallVector<BlockAccess> aligned;
  for (const BlockAccess &access : accesses) {
    std::optional<unsigned> own = widths.getAxis(access);
    if (!own) {
      auto dims = llvm::seq<int>(getShape(access.pointer).size());
      if (llvm::any_of(dims, [&](int dim) {
            return widths.axes.get(access.pointer, dim).maybeConsecutive;
          }))
        return;
      continue;
    }
    std::optional<Run> run = widths.getRun(access, *own);
    if (!run || axis.value_or(*own) != *own || !run->mask.opaque.empty() ||
        !access.pointer.getDefiningOp<tt::AddPtrOp>() ||
        !isModelledExactly(run->start) ||
        !llvm::all_of(run->mask.bounds, [](const Bound &bound) {
          return isModelledExactly(bound.expr);
        }))
      return;
    axis = own;
    bool ignoreBase = policy.isSummed(access.pointer);
    if (widths.getAlignedLanes(*run, access.bytes, ignoreBase) == 1)
      continue;
    if (widths.getMaskLanes(*run, *own, /*afterSplit=*/true) > 1)
      return;
    aligned.push_back(access);
  }
  for (const BlockAccess &access : aligned) {
    OpBuilder builder(access.op);
    Operation *pointer = builder.clone(*access.pointer.getDefiningOp());
    setHint(pointer, "tt.divisibility", *axis, access.bytes);
    access.op->setOperand(0, pointer->getResult(0));
    access.op->emitRemark("this access stays narrow, so neighbouring threads "
                          "now take neighbouring elements");
  }
}

void align::coalesceNarrowAccesses(tt::FuncOp function, const Policy &policy) {
  // With these, a layout serves more than loads and stores.
  auto decidesLayouts = [](Operation *op) {
    return isa<tt::DotOp, tt::DotScaledOp, tt::AtomicRMWOp, tt::AtomicCASOp,
               tt::ScanOp, tt::SplitOp, tt::JoinOp>(op) &&
           !getShape(op->getOperand(0)).empty();
  };
  DenseSet<ArrayRef<int64_t>> kept;
  bool hasDot = false;
  function.walk([&](Operation *op) {
    hasDot |= isa<tt::DotOp, tt::DotScaledOp>(op);
    if (decidesLayouts(op))
      kept.insert(getShape(op->getOperand(0)));
    // Such a reshape regroups neighbours, as for a `tl.split`.
    if (isa<tt::ReshapeOp>(op) && !getViewSource(op->getResult(0))) {
      kept.insert(getShape(op->getOperand(0)));
      kept.insert(getShape(op->getResult(0)));
    }
  });
  if (hasDot)
    return;
  // Accesses of one tensor must go on giving each element to the same thread.
  SmallVector<Operation *> all;
  function.walk([&](Operation *op) {
    if (isBlockAccess(op))
      all.push_back(op);
  });
  for (Operation *write : llvm::make_filter_range(all, mayWrite))
    for (Operation *other : all) {
      ArrayRef<int64_t> shapes[] = {getShape(write->getOperand(0)),
                                    getShape(other->getOperand(0))};
      if (shapes[0] != shapes[1] && shareOrigin(write, other))
        kept.insert_range(shapes);
    }
  llvm::MapVector<ArrayRef<int64_t>, SmallVector<BlockAccess>> byShape;
  for (const BlockAccess &access : BlockAccess::findAll(function))
    byShape[getShape(access.pointer)].push_back(access);
  for (auto &[shape, accesses] : byShape)
    if (!kept.contains(shape) &&
        ShapedType::getNumElements(shape) > policy.threads)
      coalesceShape(accesses, policy);
}
