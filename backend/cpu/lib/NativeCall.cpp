//===- NativeCall.cpp - The op that calls an extension's library ----------===//

#include "NativeCall.h"

namespace graft::cpu {

/// An absent array is empty.
static ArrayRef<int64_t> getIntegers(Operation *op, StringRef name) {
  auto array = op->getAttrOfType<DenseI64ArrayAttr>(name);
  return array ? array.asArrayRef() : ArrayRef<int64_t>();
}

static bool isNumber(Type type) {
  return type.isF32() || type.isF64() ||
         (type.isInteger() && type.getIntOrFloatBitWidth() <= 64);
}

static bool isAddress(Type type) {
  return isa<tt::PointerType, tt::TensorDescType>(type) &&
         !tt::isTensorPointerType(type);
}

LogicalResult NativeCall::verify() const {
  auto refuse = [&] { return op->emitError("cpu.call "); };
  for (StringRef name : {"library", "function"})
    if (!op->getAttrOfType<StringAttr>(name))
      return refuse() << "needs the string '" << name << "'";
  for (StringRef name : {"constants", "writes"})
    if (op->hasAttr(name) && !op->hasAttrOfType<DenseI64ArrayAttr>(name))
      return refuse() << "needs an array<i64> for '" << name << "'";
  if (op->getNumRegions() || op->getNumSuccessors())
    return refuse() << "takes no regions";
  for (Type type : op->getOperandTypes())
    if (!isa<RankedTensorType>(type) && !isNumber(type) && !isAddress(type))
      return refuse() << "cannot pass a value of type " << type;
  for (OpResult result : op->getResults())
    if (!isBlock(result) &&
        (result.getResultNumber() > 0 || !isNumber(result.getType())))
      return refuse() << "gives only blocks, after at most one integer, f32 "
                         "or f64";
  for (int64_t operand : getIntegers(op, "writes"))
    if (operand < 0 || operand >= op->getNumOperands() ||
        !isAddress(op->getOperand(operand).getType()))
      return refuse() << "lists operand " << operand
                      << " in 'writes', which is no pointer or descriptor";
  if (isFirst() &&
      (op->getNumOperands() || !isa<tt::FuncOp>(op->getParentOp()) ||
       !op->getBlock()->isEntryBlock()))
    return refuse() << "that is 'first' takes no operands, and cannot be in a "
                       "loop or a branch";
  return success();
}

StringRef NativeCall::getLibrary() const {
  return op->getAttrOfType<StringAttr>("library");
}

StringRef NativeCall::getFunction() const {
  return op->getAttrOfType<StringAttr>("function");
}

ArrayRef<int64_t> NativeCall::getConstants() const {
  return getIntegers(op, "constants");
}

SmallVector<Value> NativeCall::getWritten() const {
  return llvm::map_to_vector(getIntegers(op, "writes"),
                             [&](int64_t i) { return op->getOperand(i); });
}

bool NativeCall::isFirst() const {
  Attribute first = op->getAttr("first");
  return first && first != BoolAttr::get(op->getContext(), false);
}

} // namespace graft::cpu
