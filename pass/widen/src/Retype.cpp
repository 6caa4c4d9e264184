//===- Retype.cpp - Changes the types of values in place ------------------===//
//
// No op is rebuilt, so each keeps its hints, and each loop its attributes.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

using namespace mlir;
using namespace mlir::arith;

namespace graft::widen {

void Plan::close(const Flow &flow) {
  for (size_t next = 0; next < wide.size(); ++next)
    for (OpOperand *source : flow.getSources(wide[next]))
      wide.insert_range(flow.getTargets(*source));
}

bool Plan::takesWide(OpOperand &use, const Flow &flow) const {
  return readers.contains(&use) ||
         llvm::any_of(flow.getTargets(use),
                      [&](Value target) { return wide.contains(target); });
}

static Type withWidth(Value value, unsigned width) {
  return withElement(value.getType(),
                     IntegerType::get(value.getContext(), width));
}

/// Reads a negative value as 32 unsigned bits would, as in `i - 1 < n`. Triton
/// sees through this form that neighbours still count up.
static Value wrapIfNegative(ImplicitLocOpBuilder &b, Value value) {
  Value zero = createInteger(b, value.getType(), 0);
  Value turn = createInteger(b, value.getType(), int64_t{1} << 32);
  Value isNegative = CmpIOp::create(b, CmpIPredicate::slt, value, zero);
  Value turns = ExtUIOp::create(b, value.getType(), isNegative);
  return AddIOp::create(b, value, MulIOp::create(b, turns, turn));
}

/// It is there wherever the narrow value was, which tlx's markers rely on.
static Value getLowHalf(Value wide, DenseMap<Value, Value> &made) {
  Value &low = made[wide];
  if (!low) {
    ImplicitLocOpBuilder b(wide.getLoc(), wide.getContext());
    b.setInsertionPointAfterValue(wide);
    low = TruncIOp::create(b, withWidth(wide, 32), wide);
  }
  return low;
}

/// Removes an extension whose operand has become wide.
static void bypass(Operation *extension) {
  Value source = extension->getOperand(0);
  Operation *op = source.getDefiningOp();
  // A hint in another block may hold only there.
  if (op && op->getNumResults() == 1 && op->getBlock() == extension->getBlock())
    for (NamedAttribute hint : extension->getDiscardableAttrs())
      op->setAttr(hint.getName(), hint.getValue());
  extension->getResult(0).replaceAllUsesWith(source);
  extension->erase();
}

static void updateSignature(triton::FuncOp function) {
  if (function.isExternal())
    return;
  SmallVector<Type> results(function.getResultTypes());
  for (auto exit : function.getOps<triton::ReturnOp>())
    results = llvm::to_vector(exit.getOperandTypes());
  function.setType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(), results));
}

void retype(const Plan &plan, ModuleOp module, const Flow &flow) {
  SmallVector<OpOperand *> uses;
  module.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (plan.wide.contains(use.get()) || plan.takesWide(use, flow))
        uses.push_back(&use);
  });
  SmallVector<Operation *> extensions;
  for (OpOperand *reader : plan.readers)
    if (isExtension(reader->getOwner()))
      extensions.push_back(reader->getOwner());

  for (Value value : plan.wide)
    value.setType(withWidth(value, 64));
  DenseMap<Value, Value> lowHalves;
  for (OpOperand *use : uses) {
    Value value = use->get();
    ImplicitLocOpBuilder b(use->getOwner()->getLoc(), use->getOwner());
    if (!plan.takesWide(*use, flow))
      value = getLowHalf(value, lowHalves);
    else if (plan.zeroExtended.contains(use))
      value = ExtUIOp::create(b, withWidth(value, 64), value);
    else if (!plan.wide.contains(value))
      value = ExtSIOp::create(b, withWidth(value, 64), value);
    use->set(plan.mayBeNegative.contains(use) ? wrapIfNegative(b, value)
                                              : value);
  }
  llvm::for_each(extensions, bypass);
  llvm::for_each(module.getOps<triton::FuncOp>(), updateSignature);
}

} // namespace graft::widen
