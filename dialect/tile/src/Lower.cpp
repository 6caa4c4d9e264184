//===- Lower.cpp - Lowers the tile dialect to Triton's own ops ------------===//

#include "Tile.h"

#include "graft/Plugin.h"
#include "graft/Transforms/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::triton;

namespace graft::tile {

#define GEN_PASS_DECL
#define GEN_PASS_DEF_TILELOWER
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"

namespace {
/// Builds blocks that differ from their operands only along one axis.
class AxisBuilder : public ImplicitLocOpBuilder {
public:
  AxisBuilder(Operation *op, uint64_t axis)
      : ImplicitLocOpBuilder(op->getLoc(), op), axis(axis) {}

  Value slice(SliceOp op) {
    Value x = op.getSource();
    int64_t size = op.getSize();
    int64_t start = op.getFirst();
    int64_t stride = op.getStep();
    // Otherwise the positions are those with certain bits fixed.
    if (op.getOffset() || stride < 0 || !llvm::isPowerOf2_64(stride) ||
        (start & ((size - 1) * stride))) {
      Value positions = arith::AndIOp::create(*this, iota(*this, extent(x)),
                                              fill(*this, extent(x), size - 1));
      x = permute(x, sourcePositions(*this, op, positions));
      start = 0;
      stride = 1;
    }
    for (int64_t bit = extent(x) / 2; bit > 0; bit /= 2)
      if (!(bit & ((size - 1) * stride)))
        x = keepHalf(x, bit, (start & bit) != 0);
    return x;
  }

  Value roll(Value x, Value shift) {
    std::optional<int64_t> known = getConstantIntValue(shift);
    if (extent(x) == 1 || (known && *known % extent(x) == 0))
      return x;
    // Extents are powers of two, so only the low bits of the shift matter.
    if (shift.getType().isInteger(64))
      shift = arith::TruncIOp::create(*this, getI32Type(), shift);
    else if (!shift.getType().isInteger(32))
      shift = arith::ExtSIOp::create(*this, getI32Type(), shift);
    return permute(
        x, arith::AndIOp::create(*this, positionsFrom(shift, extent(x)),
                                 fill(*this, extent(x), extent(x) - 1)));
  }

  Value update(Value x, Value part, Value offset) {
    offset = clampOffset(*this, offset, extent(x) - extent(part));
    Value inside = arith::CmpIOp::create(*this, arith::CmpIPredicate::ult,
                                         positionsFrom(offset, extent(x)),
                                         fill(*this, extent(x), extent(part)));
    return arith::SelectOp::create(*this, spread(inside, x),
                                   repeat(roll(part, offset), extent(x)), x);
  }

  Value concat(ValueRange parts) {
    int64_t total = 0;
    for (Value part : parts)
      total += extent(part);
    if (parts.size() == 1)
      return parts[0];
    int64_t before = 0;
    for (auto [index, part] : llvm::enumerate(parts)) {
      if (2 * before == total)
        return joinHalves(concat(parts.take_front(index)),
                          concat(parts.drop_front(index)));
      before += extent(part);
    }
    Value x = repeat(parts[0], total);
    before = extent(parts[0]);
    for (Value part : parts.drop_front()) {
      x = update(x, part, arith::ConstantIntOp::create(*this, before, 64));
      before += extent(part);
    }
    return x;
  }

  /// A reduction is the one way to a scalar that every release has.
  Value item(Value x) {
    Value flat = toCarrier(reshape(x, 1));
    auto reduce = ReduceOp::create(*this, flat, 0);
    {
      InsertionGuard guard(*this);
      Type type = getElementTypeOrSelf(flat);
      Block *body = createBlock(&reduce.getCombineOp(), {}, {type, type},
                                {getLoc(), getLoc()});
      Value same = arith::OrIOp::create(*this, body->getArgument(0),
                                        body->getArgument(1));
      ReduceReturnOp::create(*this, same);
    }
    return fromCarrier(reduce->getResult(0), getElementTypeOrSelf(x));
  }

private:
  int64_t extent(Value x) const { return typeOf(x).getShape()[axis]; }

  /// The elements after the axis, for each position on it.
  int64_t inner(Value x) const {
    return ShapedType::getNumElements(
        typeOf(x).getShape().drop_front(axis + 1));
  }

  Value reshape(Value x, ArrayRef<int64_t> shape) {
    return createOrFold<ReshapeOp>(shape, x);
  }

  Value withExtent(Value elements, Value like, int64_t size) {
    return reshape(elements, resized(like, axis, size).getShape());
  }

  /// `0 - offset, 1 - offset, ...`
  Value positionsFrom(Value offset, int64_t size) {
    Value positions = iota(*this, size);
    return arith::SubIOp::create(
        *this, positions, SplatOp::create(*this, positions.getType(), offset));
  }

  /// A 1-D block laid along the axis, and broadcast to the shape of `like`.
  Value spread(Value line, Value like) {
    for (uint64_t dim = 0; dim < typeOf(like).getShape().size(); ++dim)
      if (dim != axis)
        line = ExpandDimsOp::create(*this, line, static_cast<int>(dim));
    return createOrFold<BroadcastOp>(
        typeOf(like).clone(getElementTypeOrSelf(line)), line);
  }

  /// The positions in which `bit` is `isSet`.
  Value keepHalf(Value x, int64_t bit, bool isSet) {
    int64_t run = bit * inner(x);
    Value pairs = reshape(x, {typeOf(x).getNumElements() / run / 2, 2, run});
    auto halves = SplitOp::create(
        *this, TransOp::create(*this, pairs, ArrayRef<int32_t>{0, 2, 1}));
    return withExtent(halves->getResult(isSet), x, extent(x) / 2);
  }

  Value joinHalves(Value low, Value high) {
    int64_t run = extent(low) * inner(low);
    SmallVector<int64_t> rows{typeOf(low).getNumElements() / run, run};
    Value pairs =
        JoinOp::create(*this, reshape(low, rows), reshape(high, rows));
    return withExtent(TransOp::create(*this, pairs, ArrayRef<int32_t>{0, 2, 1}),
                      low, 2 * extent(low));
  }

  Value repeat(Value x, int64_t size) {
    int64_t run = extent(x) * inner(x);
    Value rows = reshape(x, {typeOf(x).getNumElements() / run, 1, run});
    return withExtent(
        createOrFold<BroadcastOp>(resized(rows, 1, size / extent(x)), rows), x,
        size);
  }

  Value permute(Value x, Value positions) {
    Value moved = GatherOp::create(*this, toCarrier(x), spread(positions, x),
                                   static_cast<int>(axis));
    return fromCarrier(moved, x.getType());
  }

  /// Gathers and reductions keep the bits of integers on every target.
  Value toCarrier(Value x) {
    Type element = getElementTypeOrSelf(x);
    if (isa<PointerType>(element))
      return PtrToIntOp::create(*this, typeOf(x).clone(getI64Type()), x);
    if (element.isInteger(1))
      return arith::ExtUIOp::create(*this, typeOf(x).clone(getI8Type()), x);
    if (element.isInteger())
      return x;
    Type bits = getIntegerType(element.getIntOrFloatBitWidth());
    return BitcastOp::create(*this, typeOf(x).clone(bits), x);
  }

  Value fromCarrier(Value x, Type type) {
    Type element = getElementTypeOrSelf(type);
    if (isa<PointerType>(element))
      return IntToPtrOp::create(*this, type, x);
    if (element.isInteger(1))
      return arith::TruncIOp::create(*this, type, x);
    return element.isInteger() ? x : BitcastOp::create(*this, type, x);
  }

  uint64_t axis;
};

Value lower(Operation *op) {
  auto axis = op->getAttrOfType<IntegerAttr>("axis");
  AxisBuilder b(op, axis ? axis.getInt() : 0);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](SliceOp op) { return b.slice(op); })
      .Case([&](ConcatOp op) { return b.concat(op.getParts()); })
      .Case([&](RollOp op) { return b.roll(op.getSource(), op.getShift()); })
      .Case([&](ItemOp op) { return b.item(op.getSource()); })
      .Case([&](UpdateOp op) {
        return b.update(op.getSource(), op.getPart(), op.getOffset());
      });
}

struct TileLowerPass : impl::TileLowerBase<TileLowerPass> {
  SmallVector<Operation *> findOps() {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa_and_present<TileDialect>(op->getDialect()))
        ops.push_back(op);
    });
    return ops;
  }

  void runOnOperation() final {
    if (findOps().empty())
      return;
    if (failed(inlineCalls(getOperation())))
      return signalPassFailure();
    RewritePatternSet patterns(&getContext());
    SliceOp::getCanonicalizationPatterns(patterns, &getContext());
    ConcatOp::getCanonicalizationPatterns(patterns, &getContext());
    GreedyRewriteConfig config;
    config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
    // What is left unfolded is lowered all the same.
    (void)applyPatternsGreedily(getOperation(), std::move(patterns), config);
    for (Operation *op : findOps()) {
      op->getResult(0).replaceAllUsesWith(lower(op));
      op->erase();
    }
  }
};
} // namespace
} // namespace graft::tile

GRAFT_DIALECT_PLUGIN(tile, registry) {
  registry->insert<graft::tile::TileDialect>();
}

GRAFT_PASS_PLUGIN(tile) { graft::tile::registerPasses(); }
