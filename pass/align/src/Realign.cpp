//===- Realign.cpp - Loads a misaligned vector as two aligned ones --------===//
//
// The two reach up to eight lanes past the vector that is wanted, on either
// side. The plan's slack keeps those among the lanes that the kernel loads.
//
//===----------------------------------------------------------------------===//

#include "Peel.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

static constexpr int64_t kWords = 4;

using Words = SmallVector<Value, 2 * kWords>;

static Value reshape(ImplicitLocOpBuilder &b, Value block,
                     ArrayRef<int64_t> shape) {
  return tt::ReshapeOp::create(b, shape, block);
}

/// Appends the four columns of a block.
static void addColumns(ImplicitLocOpBuilder &b, Value block, Words &words) {
  auto pairs =
      tt::SplitOp::create(b, reshape(b, block, {getShape(block)[0], 2, 2}));
  auto even = tt::SplitOp::create(b, pairs.getOutLHS());
  auto odd = tt::SplitOp::create(b, pairs.getOutRHS());
  words.append(
      {even.getOutLHS(), odd.getOutLHS(), even.getOutRHS(), odd.getOutRHS()});
}

/// Drops the first `bytes` bytes, an even number below 16, and keeps four
/// words.
static void shiftDown(ImplicitLocOpBuilder &b, Words &words, Value bytes) {
  auto has = [&](int64_t bit) -> Value {
    Value masked =
        arith::AndIOp::create(b, bytes, createInteger(b, bytes.getType(), bit));
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, masked,
                                 createInteger(b, bytes.getType(), 0));
  };
  for (int64_t step : {2, 1}) {
    Value moves = has(4 * step);
    for (int64_t i : llvm::seq(kWords + step))
      words[i] = arith::SelectOp::create(b, moves, words[i + step], words[i]);
  }
  Value moves = has(2);
  Value half = createInteger(b, bytes.getType(), 16);
  for (int64_t i : llvm::seq(kWords)) {
    Value across =
        arith::OrIOp::create(b, arith::ShRUIOp::create(b, words[i], half),
                             arith::ShLIOp::create(b, words[i + 1], half));
    words[i] = arith::SelectOp::create(b, moves, across, words[i]);
  }
  words.truncate(kWords);
}

Value align::loadRealigned(ImplicitLocOpBuilder &b, const View &load,
                           Frame &rows, Frame &middle, Value start,
                           Value whole) {
  auto original = load.value.getDefiningOp<tt::LoadOp>();
  Type element = cast<ShapedType>(original.getType()).getElementType();
  auto middleType = cast<ShapedType>(middle.getType(element));
  int64_t count = middleType.getNumElements() / (2 * kWords);
  auto repeat = [&](Value block, ArrayRef<int64_t> shape) -> Value {
    return tt::BroadcastOp::create(
        b, cast<ShapedType>(block.getType()).clone(shape), block);
  };
  // There is one row, so each of these has one element.
  auto forVectors = [&](Value perRow) {
    return repeat(reshape(b, perRow, {1}), {count});
  };
  auto forWords = [&](Value perVector) {
    return repeat(tt::ExpandDimsOp::create(b, perVector, 1), {count, kWords});
  };
  auto range = [&](int64_t extent) -> Value {
    return tt::MakeRangeOp::create(
        b, RankedTensorType::get({extent}, b.getI32Type()), 0, extent);
  };
  auto times = [&](Value block, int64_t factor) -> Value {
    return arith::MulIOp::create(b, block,
                                 createInteger(b, block.getType(), factor));
  };
  auto advance = [&](Value pointer, Value offset) -> Value {
    return tt::AddPtrOp::create(b, pointer.getType(), pointer, offset);
  };

  Value first = advance(rows.get(viewOperand(load, original.getPtr())), start);
  Value address =
      tt::PtrToIntOp::create(b, rows.getType(b.getI64Type()), first);
  Value skipped = arith::AndIOp::create(b, resize(b, address, 32, false),
                                        rows.constant(kVectorBytes - 1));
  Value back = times(arith::DivUIOp::create(b, skipped, rows.constant(2)), -1);
  auto pointerType =
      cast<tt::PointerType>(cast<ShapedType>(first.getType()).getElementType());
  Value base =
      tt::BitcastOp::create(b,
                            rows.getType(tt::PointerType::get(
                                b.getI32Type(), pointerType.getAddressSpace())),
                            advance(first, back));
  Value vectors = advance(forVectors(base), times(range(count), kWords));
  Value pointers = advance(
      forWords(vectors),
      repeat(tt::ExpandDimsOp::create(b, range(kWords), 0), {count, kWords}));

  Value mask =
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt,
                            times(range(count), 2 * kWords), forVectors(whole));
  // In the first lane, this leaves the parts that hold for the whole row.
  if (original.getMask())
    mask = arith::AndIOp::create(
        b, mask, forVectors(rows.get(viewOperand(load, original.getMask()))));
  Words words;
  Type offsets = withElement(pointers.getType(), b.getI32Type());
  for (Value each :
       {pointers, advance(pointers, createInteger(b, offsets, kWords))})
    addColumns(b,
               tt::LoadOp::create(b, hintVectors(b, each, 1, kWords),
                                  forWords(mask), original.getCache(),
                                  original.getEvict(),
                                  /*isVolatile=*/false),
               words);
  shiftDown(b, words, forVectors(skipped));

  Value joined =
      tt::JoinOp::create(b, tt::JoinOp::create(b, words[0], words[2]),
                         tt::JoinOp::create(b, words[1], words[3]));
  Value high =
      arith::ShRUIOp::create(b, joined, createInteger(b, joined.getType(), 16));
  Value halves = tt::JoinOp::create(b, resize(b, joined, 16, false),
                                    resize(b, high, 16, false));
  return b.createOrFold<tt::BitcastOp>(
      middleType, reshape(b, halves, middleType.getShape()));
}
