//===- Dialect.cpp - Registration, types and inlining of tt ---------------===//

#include "graft/Dialect/TT/Dialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::triton;

#include "graft/Dialect/TT/TTDialect.cpp.inc"
#include "graft/Dialect/TT/TTEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "graft/Dialect/TT/TTTypes.cpp.inc"

#define GET_OP_CLASSES
#include "graft/Dialect/TT/TTOps.cpp.inc"

namespace {
struct InlinerRules : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Operation *callee, bool) const final {
    auto noInline = callee->getAttrOfType<BoolAttr>("noinline");
    return !noInline || !noInline.getValue();
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  void handleTerminator(Operation *op, Block *continuation) const final {
    if (!isa<ReturnOp>(op))
      return;
    OpBuilder builder(op);
    cf::BranchOp::create(builder, op->getLoc(), continuation,
                         op->getOperands());
    op->erase();
  }
  void handleTerminator(Operation *op, ValueRange results) const final {
    for (auto [result, value] : llvm::zip(results, op->getOperands()))
      result.replaceAllUsesWith(value);
  }
};
} // namespace

void TritonDialect::initialize() {
  addTypes<PointerType, TensorDescType>();
  addOperations<
#define GET_OP_LIST
#include "graft/Dialect/TT/TTOps.cpp.inc"
      >();
  addInterfaces<InlinerRules>();
}

Operation *TritonDialect::materializeConstant(OpBuilder &builder,
                                              Attribute value, Type type,
                                              Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

Type triton::getPointeeType(Type type) {
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(type));
  if (!pointer)
    return type;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor.clone(pointer.getPointeeType());
  return pointer.getPointeeType();
}

Type triton::getI1SameShape(Type type) {
  Type i1 = IntegerType::get(type.getContext(), 1);
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor.clone(i1);
  return i1;
}

bool triton::isTensorPointerType(Type type) {
  auto pointer = dyn_cast<PointerType>(type);
  return pointer && isa<RankedTensorType>(pointer.getPointeeType());
}
