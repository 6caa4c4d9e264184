//===- Call.cpp - Calls of an extension's library -------------------------===//

#include "CodeGen/Checks.h"
#include "CodeGen/Ops.h"
#include "NativeCall.h"
#include "Prepare/PreparedIR.h"

#include "KernelABI.h"

namespace graft::cpu {

static bool isDense(const Buffer &buffer, ArrayRef<int64_t> shape) {
  return shape.size() < 2 || buffer.strides[shape.size() - 2] == shape.back();
}

/// Emits a loop that sets each vector of `to`, a buffer for `block`.
static void fill(Kernel &k, Value block, const Buffer &to,
                 function_ref<Reg(LaneEvaluator &, const Point &)> get) {
  Frame frame(k, getShape(block), k.machine.vectorBytes / 2);
  frame.forEachStep([&](const Point &point) {
    LaneEvaluator lanes(k, frame.width);
    lanes.write(to, point, k.b.spread(get(lanes, point), frame.width));
  });
}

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

  // A block that has no dense buffer goes through one.
  SmallVector<std::pair<Value, Buffer>> staged;
  auto passBlock = [&](Value block) {
    bool isDirect = k.plan.isStored(block) &&
                    isDense(k.values.buffers.at(block), getShape(block));
    Buffer buffer = isDirect ? k.values.buffers.at(block)
                             : k.scratch.allocate(getElementTypeOrSelf(block),
                                                  getShape(block));
    if (!isDirect)
      staged.emplace_back(block, buffer);
    return k.runtime.getAddress(buffer, b.index(0));
  };
  for (Value operand : op->getOperands())
    arguments.push_back(isBlock(operand) ? passBlock(operand)
                                         : passScalar(k, operand));
  size_t stagedOperands = staged.size();
  for (const auto &[block, buffer] : staged)
    fill(k, block, buffer,
         [block = block](LaneEvaluator &lanes, const Point &point) {
           return lanes.get(block, point);
         });

  Value scalar;
  for (Value result : op->getResults()) {
    if (isBlock(result))
      arguments.push_back(passBlock(result));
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

  for (const auto &[block, buffer] :
       ArrayRef(staged).drop_front(stagedOperands))
    fill(k, block, k.values.buffers.at(block),
         [from = &buffer](LaneEvaluator &lanes, const Point &point) {
           return lanes.read(*from, point);
         });
  for (const auto &[block, buffer] : staged)
    k.scratch.release(buffer);
}

} // namespace graft::cpu
