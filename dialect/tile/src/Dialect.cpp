//===- Dialect.cpp - Verifiers and index helpers of the tile dialect ------===//

#include "Tile.h"

#include "TileDialect.cpp.inc"

#define GET_OP_CLASSES
#include "TileOps.cpp.inc"

using namespace mlir;

namespace graft::tile {

void TileDialect::initialize() {
  addOperations<SliceOp, UpdateOp, ConcatOp, RollOp, ItemOp>();
}

RankedTensorType resized(Value value, uint64_t axis, int64_t size) {
  SmallVector<int64_t> shape(typeOf(value).getShape());
  shape[axis] = size;
  return typeOf(value).clone(shape);
}

/// The op's blocks must have power-of-two shapes that differ only along `axis`.
static LogicalResult verifyShapes(Operation *op, uint64_t axis) {
  Value result = op->getResult(0);
  if (axis >= typeOf(result).getShape().size())
    return op->emitOpError("has no axis ") << static_cast<int64_t>(axis);
  for (Value value : llvm::concat<Value>(ValueRange(op->getOperands()),
                                         ValueRange(op->getResults()))) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    if (!type)
      continue;
    if (!llvm::all_of(type.getShape(), llvm::isPowerOf2_64))
      return op->emitOpError("needs power-of-two shapes, not ") << type;
    if (type.getRank() != typeOf(result).getRank() ||
        resized(value, axis, 1) != resized(result, axis, 1))
      return op->emitOpError("needs shapes that differ only along axis ")
             << axis << ", not " << type << " and " << result.getType();
  }
  return success();
}

LogicalResult SliceOp::verify() {
  if (failed(verifyShapes(*this, getAxis())))
    return failure();
  if (getOffset() && (getFirst() != 0 || getStep() != 1))
    return emitOpError("with an offset must have start 0 and stride 1");
  auto isInside = [&](int64_t at) { return at >= 0 && at < getExtent(); };
  if (getStep() == 0 || !llvm::isInt<32>(getStep()) || !isInside(getFirst()) ||
      !isInside(getFirst() + (getSize() - 1) * getStep()))
    return emitOpError("must take distinct elements among the source's ")
           << getExtent();
  return success();
}

LogicalResult UpdateOp::verify() {
  if (failed(verifyShapes(*this, getAxis())))
    return failure();
  if (typeOf(getPart()).getNumElements() > getType().getNumElements())
    return emitOpError("has a part that is larger than the source");
  return success();
}

LogicalResult ConcatOp::verify() {
  if (failed(verifyShapes(*this, getAxis())))
    return failure();
  int64_t total = 0;
  for (Value part : getParts())
    total += typeOf(part).getNumElements();
  if (total != getType().getNumElements())
    return emitOpError("must have as many elements as its parts, ") << total;
  return success();
}

LogicalResult RollOp::verify() { return verifyShapes(*this, getAxis()); }

LogicalResult ItemOp::verify() {
  if (typeOf(getSource()).getNumElements() != 1 || isa<ShapedType>(getType()))
    return emitOpError("must make a scalar from a block of one element");
  return success();
}

Value clampOffset(ImplicitLocOpBuilder &b, Value offset, int64_t greatest) {
  if (!offset.getType().isInteger(64))
    offset = b.createOrFold<arith::ExtSIOp>(b.getI64Type(), offset);
  offset = b.createOrFold<arith::MaxSIOp>(
      offset, arith::ConstantIntOp::create(b, 0, 64));
  offset = b.createOrFold<arith::MinSIOp>(
      offset, arith::ConstantIntOp::create(b, greatest, 64));
  return b.createOrFold<arith::TruncIOp>(b.getI32Type(), offset);
}

Value fill(ImplicitLocOpBuilder &b, int64_t size, int64_t value) {
  return arith::ConstantOp::create(
      b, SplatElementsAttr::get(RankedTensorType::get(size, b.getI32Type()),
                                static_cast<int32_t>(value)));
}

Value iota(ImplicitLocOpBuilder &b, int64_t size) {
  return triton::MakeRangeOp::create(
      b, RankedTensorType::get(size, b.getI32Type()), 0, size);
}

Value sourcePositions(ImplicitLocOpBuilder &b, SliceOp slice, Value positions) {
  int64_t count = typeOf(positions).getNumElements();
  Value first = fill(b, count, slice.getFirst());
  if (Value offset = slice.getOffset())
    first = triton::SplatOp::create(
        b, positions.getType(),
        clampOffset(b, offset, slice.getExtent() - slice.getSize()));
  return b.createOrFold<arith::AddIOp>(
      b.createOrFold<arith::MulIOp>(positions, fill(b, count, slice.getStep())),
      first);
}

} // namespace graft::tile
