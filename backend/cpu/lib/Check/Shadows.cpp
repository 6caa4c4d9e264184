//===- Shadows.cpp - Follows suspect lanes to where they matter -----------===//

#include "Check/Shadows.h"

#include "Check/CheckOps.h"
#include "Prepare/Builders.h"

namespace graft::cpu {

Value ShadowBuilder::toInteger(Value pointer) {
  if (!isa<tt::PointerType>(getElementTypeOrSelf(pointer)))
    return pointer;
  return tt::PtrToIntOp::create(
      *this, withElement(pointer.getType(), getI64Type()), pointer);
}

Value ShadowBuilder::isEqual(Value x, Value y) {
  if (isa<FloatType>(getElementTypeOrSelf(x)))
    return createOrFold<arith::CmpFOp>(arith::CmpFPredicate::OEQ, x, y);
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, toInteger(x),
                                     toInteger(y));
}

Value ShadowBuilder::isZero(Value x) {
  x = toInteger(x);
  return isEqual(x, arith::ConstantOp::create(*this, getZeroAttr(x.getType())));
}

Value ShadowBuilder::spread(Value x, Value like) {
  ArrayRef<int64_t> shape = getShape(like);
  if (getShape(x) == shape)
    return x;
  if (!isBlock(x))
    return splat(*this, x, shape);
  return tt::BroadcastOp::create(
      *this, RankedTensorType::get(shape, getElementTypeOrSelf(x)), x);
}

template <typename Return>
static void addJoiner(Operation *op) {
  Type element = getElementTypeOrSelf(op->getOperand(0));
  ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
  Block *body = b.createBlock(&op->getRegion(0), {}, {element, element},
                              {op->getLoc(), op->getLoc()});
  Value greater =
      arith::MaxUIOp::create(b, body->getArgument(0), body->getArgument(1));
  Return::create(b, greater);
}

Value ShadowBuilder::joinAlong(Value block, unsigned axis) {
  auto reduce = tt::ReduceOp::create(*this, block, static_cast<int>(axis));
  addJoiner<tt::ReduceReturnOp>(reduce);
  return reduce->getResult(0);
}

Value ShadowBuilder::joinAll(Value block) {
  while (isBlock(block))
    block = joinAlong(block, 0);
  return block;
}

Value ShadowBuilder::joinInputs(Operation *op, unsigned position, Value lanes) {
  Value result = op->getResult(0);
  bool isMoved = isa<tt::ReduceOp, tt::ScanOp, tt::HistogramOp>(op) ||
                 (isa<tt::DotOp>(op) && position < 2);
  if (!isMoved && getShape(lanes) == getShape(result))
    return lanes;
  if (Value uniform = getUniform(*this, lanes))
    return spread(uniform, result);
  if (auto reduce = dyn_cast<tt::ReduceOp>(op))
    return joinAlong(lanes, reduce.getAxis());
  if (auto scan = dyn_cast<tt::ScanOp>(op)) {
    auto copy = tt::ScanOp::create(*this, lanes.getType(), lanes,
                                   scan.getAxis(), scan.getReverse());
    addJoiner<tt::ScanReturnOp>(copy);
    return copy->getResult(0);
  }
  if (!isa<tt::DotOp>(op))
    return spread(joinAll(lanes), result);
  unsigned inner = getShape(lanes).size() - 1 - position;
  return spread(tt::ExpandDimsOp::create(*this, joinAlong(lanes, inner),
                                         static_cast<int>(inner)),
                result);
}

int64_t Shadows::listSource(Location location, StringRef kind,
                            DictionaryAttr details) {
  if (auto listed = kernel->getAttrOfType<ArrayAttr>(kSourcesAttr);
      listed && sources.empty())
    llvm::append_range(sources, listed);
  NamedAttrList fields(details);
  fields.set("at", LocationAttr(location));
  fields.set("kind", StringAttr::get(kernel.getContext(), kind));
  Attribute source = fields.getDictionary(kernel.getContext());
  int64_t number = llvm::find(sources, source) - sources.begin();
  if (number == static_cast<int64_t>(sources.size()) && number < kMaxSource)
    sources.push_back(source);
  // In a longer list, the last source stands for those after it.
  return std::min(number + 1, kMaxSource);
}

void Shadows::taint(Value value, unsigned kinds) {
  if (kinds & ~getTaint(value)) {
    taints[value] |= kinds;
    pending.push_back(value);
  }
}

void Shadows::spreadTaints() {
  if (!sources.empty())
    kernel->setAttr(kSourcesAttr, ArrayAttr::get(kernel.getContext(), sources));
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    for (OpOperand &use : value.getUses()) {
      Operation *op = use.getOwner();
      for (Value destination : getDestinations(use))
        taint(destination, getTaint(value));
      if (!isa<RegionBranchOpInterface>(op))
        for (Value result : op->getResults())
          taint(result, passOn(use, getTaint(value)));
    }
  }
  threadThroughControlFlow(kernel, /*isEager=*/true);
}

void Shadows::noteReplacement(Value old, Value replacement) {
  unsigned kinds = getTaint(old);
  taints.erase(old);
  taints[replacement] = kinds;
}

Value Shadows::joinOperands(ShadowBuilder &b, Operation *op) {
  Value joined = fill(b, op->getResult(0), 0);
  for (OpOperand &operand : op->getOpOperands())
    if (getTaint(operand.get()))
      joined = b.join(joined, b.joinInputs(op, operand.getOperandNumber(),
                                           get(operand.get())));
  return joined;
}

void Shadows::forEachOp(function_ref<void(Operation *)> visit) {
  SmallVector<Operation *> ops;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<tt::ReduceOp, tt::ScanOp, tt::MapElementwiseOp>(op)
               ? WalkResult::skip()
               : WalkResult::advance();
  });
  llvm::for_each(ops, visit);
}

} // namespace graft::cpu
