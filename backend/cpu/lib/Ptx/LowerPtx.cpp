//===- LowerPtx.cpp - Replaces inline PTX with ordinary ops ---------------===//
//
// With `pack` = N, a block is taken apart into N blocks, of which number i has
// element i of each run of N neighbours. The text then runs on those, and the
// results are interleaved again.
//
//===----------------------------------------------------------------------===//

#include "Prepare/Passes.h"
#include "Ptx/Program.h"

namespace graft::cpu {

using ptx::Lanes;

constexpr unsigned kMaxPack = 64;

/// Takes a block apart into `count` blocks of one dimension.
static SmallVector<Value> deinterleave(ImplicitLocOpBuilder &b, Value block,
                                       unsigned count) {
  if (count == 1)
    return {block};
  int64_t half = ShapedType::getNumElements(getShape(block)) / 2;
  auto pair = tt::SplitOp::create(
      b, tt::ReshapeOp::create(b, ArrayRef<int64_t>{half, 2}, block));
  SmallVector<Value> parts;
  for (auto [even, odd] :
       llvm::zip(deinterleave(b, pair.getOutLHS(), count / 2),
                 deinterleave(b, pair.getOutRHS(), count / 2)))
    parts.append({even, odd});
  return parts;
}

static Value interleave(ImplicitLocOpBuilder &b, SmallVector<Value> parts,
                        ArrayRef<int64_t> shape) {
  if (parts.size() == 1)
    return parts[0];
  for (size_t half = parts.size() / 2; half > 0; half /= 2)
    for (size_t i = 0; i < half; ++i)
      parts[i] = tt::JoinOp::create(b, parts[i], parts[i + half]);
  return tt::ReshapeOp::create(b, shape, parts[0]);
}

static unsigned getWidth(Type element) {
  return element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64;
}

/// As in Triton, narrow elements share a register of 32 bits.
static unsigned countPerRegister(Type element, unsigned pack) {
  return std::clamp(32 / getWidth(element), 1U, pack);
}

/// Emits the ops that replace `op`, and gives its results.
static llvm::Expected<SmallVector<Value>>
translate(ImplicitLocOpBuilder &b, tt::ElementwiseInlineAsmOp op) {
  unsigned pack = op.getPackedElement();
  if (op->getNumResults() == 0 || !llvm::isPowerOf2_32(pack) || pack > kMaxPack)
    return llvm::createStringError("runs inline assembly only if it has a "
                                   "result, and packs 1, 2, 4, ... or 64");
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  int64_t elements = ShapedType::getNumElements(shape);
  if (!llvm::isPowerOf2_64(elements) ||
      llvm::any_of(op->getOperands(),
                   [&](Value x) { return getShape(x) != shape; }))
    return llvm::createStringError("needs operands of one shape for inline "
                                   "assembly, with powers of two as extents");
  // A pack that the block cannot fill is filled with zeros.
  unsigned count = std::min<int64_t>(pack, elements);
  Type partType = count == 1
                      ? op->getResult(0).getType()
                      : RankedTensorType::get(elements / count, b.getI1Type());
  Lanes model(b, createInteger(b, withElement(partType, b.getI1Type()), 0));

  SmallVector<Lanes> inputs, outputs;
  for (Value operand : op->getOperands()) {
    if (!getElementTypeOrSelf(operand).isIntOrFloat())
      operand = tt::PtrToIntOp::create(
          b, withElement(operand.getType(), b.getI64Type()), operand);
    auto parts =
        llvm::map_to_vector(deinterleave(b, operand, count), [&](Value part) {
          return model.with(part).bits();
        });
    parts.resize(pack, parts[0].like(0));
    unsigned shared = countPerRegister(parts[0].element(), pack);
    for (unsigned first = 0; first < pack; first += shared)
      inputs.push_back(concatenate(ArrayRef(parts).slice(first, shared)));
  }
  for (Type type : op->getResultTypes()) {
    Type element = getElementTypeOrSelf(type);
    unsigned shared = countPerRegister(element, pack);
    outputs.append(pack / shared, model.integer(shared * getWidth(element), 0));
  }
  if (llvm::Error error = ptx::translate(op.getAsmString(), op.getConstraints(),
                                         inputs, outputs))
    return error;

  SmallVector<Value> results;
  const Lanes *next = outputs.begin();
  for (Type type : op->getResultTypes()) {
    Type element = getElementTypeOrSelf(type);
    SmallVector<Value> parts;
    while (parts.size() < pack)
      for (Lanes part : divide(*next++, countPerRegister(element, pack)))
        parts.push_back(element.isIntOrFloat()
                            ? part.as(element).value
                            : part.convert<tt::IntToPtrOp>(element).value);
    parts.truncate(count);
    results.push_back(interleave(b, parts, shape));
  }
  return results;
}

static void lower(tt::ElementwiseInlineAsmOp op) {
  Block made;
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  b.setInsertionPointToEnd(&made);
  llvm::Expected<SmallVector<Value>> results = translate(b, op);
  if (!results)
    return op->setAttr(ptx::kRefusalAttr,
                       b.getStringAttr(toString(results.takeError())));
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         made.getOperations());
  op->replaceAllUsesWith(*results);
  op->erase();
}

#define GEN_PASS_DEF_LOWERPTX
#include "Passes.h.inc"

namespace {
struct LowerPtxPass : impl::LowerPtxBase<LowerPtxPass> {
  void runOnOperation() override { getOperation().walk(lower); }
};
} // namespace

} // namespace graft::cpu
