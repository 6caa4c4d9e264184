//===- Folds.cpp - Moves slices toward where their elements come from -----===//

#include "Tile.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace graft::tile {

/// Index arithmetic is shallow; this bounds the search for it.
static constexpr int kMaxIndexOps = 128;

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  if (getSize() == getExtent() && getStep() == 1)
    return getSource();
  if (auto splat = dyn_cast_or_null<SplatElementsAttr>(adaptor.getSource()))
    return splat.resizeSplat(getType());
  return {};
}

OpFoldResult UpdateOp::fold(FoldAdaptor) {
  return getPart().getType() == getType() ? getPart() : Value();
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  return getParts().size() == 1 ? getParts()[0] : Value();
}

OpFoldResult RollOp::fold(FoldAdaptor adaptor) {
  auto shift = dyn_cast_or_null<IntegerAttr>(adaptor.getShift());
  int64_t extent = getType().getShape()[getAxis()];
  if (extent == 1 || (shift && shift.getInt() % extent == 0))
    return getSource();
  return {};
}

static bool isElementwise(Operation *op) {
  // Packed assembly sees several elements at once.
  return op->hasTrait<OpTrait::Elementwise>() && isMemoryEffectFree(op) &&
         op->getNumResults() == 1 && !isa<triton::ElementwiseInlineAsmOp>(op);
}

/// Whether a slice of `value` along `axis` can be computed afresh from scalars
/// and ranges, with no data moved.
static bool isIndexLike(Value value, uint64_t axis, int &budget) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || type.getShape()[axis] == 1 || matchPattern(value, m_Constant()))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || --budget < 0)
    return false;
  if (auto expand = dyn_cast<triton::ExpandDimsOp>(op))
    return isIndexLike(expand.getSrc(), axis - (axis > expand.getAxis()),
                       budget);
  return (isElementwise(op) ||
          isa<triton::MakeRangeOp, triton::SplatOp, triton::BroadcastOp>(op)) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isIndexLike(operand, axis, budget);
         });
}

static bool isIndexLike(Value value, uint64_t axis) {
  int budget = kMaxIndexOps;
  return !value || (!triton::isTensorPointerType(value.getType()) &&
                    isIndexLike(value, axis, budget));
}

/// Whether computing each slice of `value` apart does no more work than
/// computing it whole. Interleaved slices would each touch all of its memory.
static bool isOnlySliced(Value value, SliceOp slice) {
  int64_t elements = 0;
  for (Operation *user : value.getUsers()) {
    auto other = dyn_cast<SliceOp>(user);
    if (!other || (other.getStep() != 1 && !value.hasOneUse()))
      return false;
    elements += other.getType().getNumElements();
  }
  return elements <= slice.getSource().getType().getNumElements();
}

static Value sliceLike(OpBuilder &b, SliceOp slice, Value value,
                       uint64_t axis) {
  if (!isa<RankedTensorType>(value.getType()))
    return value;
  return SliceOp::create(
      b, slice.getLoc(), resized(value, axis, slice.getSize()), value,
      slice.getOffset(), axis, slice.getStart(), slice.getStride());
}

/// Copies `op` to work on slices of its operands, along their axis `axis`.
static Value narrow(PatternRewriter &rewriter, SliceOp slice, Operation *op,
                    uint64_t axis) {
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(sliceLike(rewriter, slice, operand, axis));
  Operation *copy = rewriter.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(slice.getType());
  // Hints such as `tl.multiple_of` were about the whole.
  for (StringRef hint : {"tt.divisibility", "tt.contiguity", "tt.constancy"})
    copy->removeDiscardableAttr(hint);
  return copy->getResult(0);
}

static Value sliceOfConcat(PatternRewriter &rewriter, SliceOp slice,
                           ConcatOp concat) {
  if (concat.getAxis() != slice.getAxis() || slice.getOffset())
    return {};
  int64_t first = slice.getFirst();
  for (Value part : concat.getParts()) {
    int64_t extent = typeOf(part).getShape()[slice.getAxis()];
    int64_t last = first + (slice.getSize() - 1) * slice.getStep();
    if (std::min(first, last) >= 0 && std::max(first, last) < extent)
      return SliceOp::create(rewriter, slice.getLoc(), slice.getType(), part,
                             Value(), slice.getAxis(), first,
                             slice.getStride());
    first -= extent;
  }
  return {};
}

static Value sliceOfLoad(PatternRewriter &rewriter, SliceOp slice,
                         triton::LoadOp load) {
  Value offset = slice.getOffset();
  if (load.getIsVolatile() || !isOnlySliced(load, slice) ||
      !isIndexLike(load.getPtr(), slice.getAxis()) ||
      !isIndexLike(load.getMask(), slice.getAxis()) ||
      load->getBlock() != slice->getBlock())
    return {};
  // The narrower load must stay where the load was, ahead of any store.
  Operation *offsetOp = offset ? offset.getDefiningOp() : nullptr;
  if (offsetOp && offsetOp->getBlock() == load->getBlock() &&
      load->isBeforeInBlock(offsetOp))
    return {};
  rewriter.setInsertionPoint(load);
  return narrow(rewriter, slice, load, slice.getAxis());
}

static Value sliceOfProducer(PatternRewriter &rewriter, SliceOp slice,
                             Operation *op) {
  ImplicitLocOpBuilder b(slice.getLoc(), rewriter);
  uint64_t axis = slice.getAxis();
  if (auto range = dyn_cast<triton::MakeRangeOp>(op))
    return b.createOrFold<arith::AddIOp>(
        sourcePositions(b, slice, iota(b, slice.getSize())),
        fill(b, slice.getSize(), range.getStartAttr().getInt()));
  if (auto broadcast = dyn_cast<triton::BroadcastOp>(op);
      broadcast && broadcast.getSrc().getType().getShape()[axis] == 1)
    return triton::BroadcastOp::create(b, slice.getType(), broadcast.getSrc());
  if (isa<triton::SplatOp, triton::BroadcastOp>(op))
    return narrow(rewriter, slice, op, axis);
  if (auto expand = dyn_cast<triton::ExpandDimsOp>(op);
      expand && axis != expand.getAxis())
    return narrow(rewriter, slice, op, axis - (axis > expand.getAxis()));
  if (auto concat = dyn_cast<ConcatOp>(op))
    return sliceOfConcat(rewriter, slice, concat);
  if (auto load = dyn_cast<triton::LoadOp>(op))
    return sliceOfLoad(rewriter, slice, load);
  if (auto inner = dyn_cast<SliceOp>(op); inner && inner.getAxis() == axis &&
                                          !inner.getOffset() &&
                                          !slice.getOffset())
    return SliceOp::create(
        b, slice.getType(), inner.getSource(), Value(), axis,
        inner.getFirst() + slice.getFirst() * inner.getStep(),
        slice.getSize() == 1 ? 1 : inner.getStep() * slice.getStep());
  // With several blocks of data as operands, each would have to be sliced.
  auto isData = [&](Value value) { return !isIndexLike(value, axis); };
  if (isElementwise(op) &&
      (!isData(slice.getSource()) ||
       (isOnlySliced(slice.getSource(), slice) &&
        op->getBlock() == slice->getBlock() &&
        (llvm::count_if(op->getOperands(), isData) == 1 ||
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return !isData(operand) || operand.hasOneUse();
         })))))
    return narrow(rewriter, slice, op, axis);
  return {};
}

static LogicalResult moveSliceUp(SliceOp slice, PatternRewriter &rewriter) {
  Operation *producer = slice.getSource().getDefiningOp();
  Value moved = producer ? sliceOfProducer(rewriter, slice, producer) : Value();
  if (!moved)
    return failure();
  rewriter.replaceOp(slice, moved);
  return success();
}

/// A store of a concatenation, perhaps converted, is a store of each part.
static LogicalResult storeParts(ConcatOp concat, PatternRewriter &rewriter) {
  Operation *user = concat;
  do {
    if (!user->hasOneUse())
      return failure();
    user = *user->user_begin();
  } while (isElementwise(user) && user->getNumOperands() == 1);
  auto store = dyn_cast<triton::StoreOp>(user);
  uint64_t axis = concat.getAxis();
  if (!store || !isIndexLike(store.getPtr(), axis) ||
      !isIndexLike(store.getMask(), axis))
    return failure();
  rewriter.setInsertionPoint(store);
  int64_t first = 0;
  for (Value part : concat.getParts()) {
    int64_t size = typeOf(part).getShape()[axis];
    auto operands = llvm::map_to_vector(store->getOperands(), [&](Value whole) {
      return Value(SliceOp::create(rewriter, store.getLoc(),
                                   resized(whole, axis, size), whole, Value(),
                                   axis, first, 1));
    });
    rewriter.clone(*store)->setOperands(operands);
    first += size;
  }
  rewriter.eraseOp(store);
  return success();
}

void SliceOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                          MLIRContext *) {
  patterns.add(moveSliceUp);
}

void ConcatOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                           MLIRContext *) {
  patterns.add(storeParts);
}

} // namespace graft::tile
