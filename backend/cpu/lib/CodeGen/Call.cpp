//===- Call.cpp - Calls of an extension's library -------------------------===//

#include "Check/Origins.h"
#include "CodeGen/DenseBlocks.h"
#include "CodeGen/Ops.h"
#include "NativeCall.h"
#include "Prepare/PreparedIR.h"

#include "KernelABI.h"

namespace graft::cpu {

/// Makes a Pointer or a Descriptor of Native.h, and gives its address.
static Reg passAddress(Kernel &k, Value value) {
  auto &b = k.b;
  Reg held = k.values.scalars.at(value);
  bool isDescriptor = isa<tt::TensorDescType>(value.getType());
  SmallVector<Reg> words{isDescriptor ? b.CreateExtractValue(held, kBase)
                                      : held,
                         b.index(findOrigin(value))};
  for (unsigned field = kShape; isDescriptor && field < kOffsets; ++field)
    words.push_back(b.CreateExtractValue(held, field));
  Reg record =
      b.makeVariable(llvm::ArrayType::get(b.getInt64Ty(), words.size()))
          .address;
  for (auto [i, word] : llvm::enumerate(words))
    b.CreateStore(word, b.CreateConstGEP1_64(b.getInt64Ty(), record, i));
  return record;
}

static Reg passScalar(Kernel &k, Value value) {
  Type type = value.getType();
  if (isa<tt::PointerType, tt::TensorDescType>(type))
    return passAddress(k, value);
  Reg held = k.values.scalars.at(value);
  return type.isInteger()
             ? k.b.CreateIntCast(held, k.b.getInt64Ty(), !type.isInteger(1))
             : held;
}

static Reg passConstants(Kernel &k, ArrayRef<int64_t> constants) {
  llvm::Constant *table =
      llvm::ConstantDataArray::get(k.b.getContext(), constants);
  return new llvm::GlobalVariable(*k.b.getFunction().getParent(),
                                  table->getType(), /*isConstant=*/true,
                                  llvm::GlobalValue::PrivateLinkage, table);
}

void emitNativeCall(Kernel &k, Operation *op) {
  auto &b = k.b;
  NativeCall call(op);
  SmallVector<Reg> arguments{k.runtime.describe(op)};
  if (ArrayRef<int64_t> constants = call.getConstants(); !constants.empty())
    arguments.push_back(passConstants(k, constants));

  DenseBlocks blocks(k);
  for (Value operand : op->getOperands())
    arguments.push_back(isBlock(operand) ? blocks.passIn(operand)
                                         : passScalar(k, operand));

  Value scalar;
  for (Value result : op->getResults()) {
    if (isBlock(result))
      arguments.push_back(blocks.passOut(result));
    else
      scalar = result;
  }
  llvm::Type *held =
      scalar ? getRegisterType(b, scalar.getType()) : b.getVoidTy();
  Reg returned =
      k.runtime.callLibrary({call.getLibrary(), call.getFunction()},
                            held->isIntegerTy() ? b.getInt64Ty() : held,
                            arguments, k.scratch.getLiveBytes());
  if (scalar)
    k.values.scalars[scalar] =
        held->isIntegerTy() ? b.CreateTrunc(returned, held) : returned;
  blocks.finish();
}

} // namespace graft::cpu
