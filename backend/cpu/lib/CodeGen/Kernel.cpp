//===- Kernel.cpp - The LLVM function being written -----------------------===//

#include "CodeGen/Kernel.h"

#include "KernelABI.h"
#include "Prepare/Prepare.h"
#include "llvm/IR/MDBuilder.h"

namespace graft::cpu {

/// A strided read takes a whole window, which may reach past the last buffer.
constexpr int64_t kOverreadBytes = 4096;

Buffer Scratch::allocate(Type element, ArrayRef<int64_t> shape, bool padded) {
  Buffer buffer{0, element, SmallVector<int64_t, 4>(shape.size())};
  int64_t elementBytes = getElementBytes(element);
  int64_t size = 1;
  for (unsigned dim = shape.size(); dim-- > 0;) {
    buffer.strides[dim] = size;
    size *= shape[dim];
    if (padded && dim + 1 == shape.size() &&
        size * elementBytes >= 4 * kCacheLine)
      size += kCacheLine / elementBytes;
  }
  auto bytes =
      static_cast<int64_t>(llvm::alignTo(size * elementBytes, kCacheLine));
  for (auto [start, end] : live) {
    if (buffer.offset + bytes <= start)
      break;
    buffer.offset = end;
  }
  live[buffer.offset] = buffer.offset + bytes;
  peak = std::max(peak, buffer.offset + bytes);
  return buffer;
}

int64_t Scratch::getSize() const { return peak ? peak + kOverreadBytes : 0; }

Kernel::Kernel(tt::FuncOp source, llvm::Module &module, const Machine &machine,
               const Options &options)
    : machine(machine), options(options), plan(source, options),
      strides([this](Value block) { return plan.isOpaque(block); }),
      b(module.getContext(), llvm::InstSimplifyFolder(module.getDataLayout())) {
  llvm::Type *pointer = b.getPtrTy();
  function = llvm::Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), {pointer, pointer}, false),
      llvm::Function::ExternalLinkage, kEntrySymbol, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  program = function->getArg(1);
  b.SetInsertPoint(makeBlock("entry"));
  llvm::Type *widest = llvm::FixedVectorType::get(b.getInt64Ty(), kMaxWidth);
  laneSpace = makeVariable(widest).address;
  spareSpace = makeVariable(widest).address;
  scratchBase = b.CreateLoad(
      pointer, b.CreatePtrAdd(program, index(offsetof(Program, scratch))),
      "scratch");
}

llvm::Type *getTypeLike(llvm::Type *type, Reg shape) {
  return shape->getType()->getWithNewType(type);
}

llvm::Type *Kernel::getType(Type element) {
  element = getElementTypeOrSelf(element);
  if (isa<tt::TensorDescType>(element) || tt::isTensorPointerType(element)) {
    SmallVector<llvm::Type *> fields(kFieldCount, b.getInt64Ty());
    fields[kBase] = b.getPtrTy();
    return llvm::StructType::get(b.getContext(), fields);
  }
  if (isa<tt::PointerType>(element))
    return b.getPtrTy();
  if (element.isF32())
    return b.getFloatTy();
  if (element.isF64())
    return b.getDoubleTy();
  if (auto integer = dyn_cast<IntegerType>(element))
    return b.getIntNTy(integer.getWidth());
  return b.getIntNTy(getElementBytes(element) * 8);
}

llvm::Type *Kernel::getMemoryType(Type element) {
  llvm::Type *type = getType(element);
  return type->isIntegerTy(1) ? b.getInt8Ty() : type;
}

Reg Kernel::toMemory(Reg value) {
  if (!value->getType()->isIntOrIntVectorTy(1))
    return value;
  return b.CreateZExt(value, getTypeLike(b.getInt8Ty(), value));
}

Reg Kernel::fromMemory(Reg value, Type element) {
  return getType(element)->isIntegerTy(1) ? b.CreateIsNotNull(value) : value;
}

static std::optional<FloatFormat> getFormat(Type type) {
  type = getElementTypeOrSelf(type);
  if (type.isF16())
    return FloatFormat::F16;
  if (type.isBF16())
    return FloatFormat::BF16;
  if (isa<Float8E4M3FNType>(type))
    return FloatFormat::E4M3FN;
  if (isa<Float8E5M2Type>(type))
    return FloatFormat::E5M2;
  if (isa<Float8E4M3FNUZType>(type))
    return FloatFormat::E4M3FNUZ;
  if (isa<Float8E5M2FNUZType>(type))
    return FloatFormat::E5M2FNUZ;
  if (isa<Float4E2M1FNType>(type))
    return FloatFormat::E2M1;
  if (isa<Float8E8M0FNUType>(type))
    return FloatFormat::E8M0;
  return std::nullopt;
}

Reg Kernel::widen(Reg value, Type element) {
  std::optional<FloatFormat> format = getFormat(element);
  return format ? emitWiden(b, value, *format) : value;
}

Reg Kernel::narrow(Reg value, Type element, Rounding rounding) {
  if (std::optional<FloatFormat> format = getFormat(element))
    return emitNarrow(b, value, *format, rounding);
  llvm::Type *type = getTypeLike(getType(element), value);
  if (type == value->getType())
    return value;
  if (type->getScalarType()->isFloatTy())
    return emitDoubleToFloat(b, value, rounding);
  return b.CreateFPExt(value, type);
}

Reg Kernel::min(Reg x, Reg y) {
  return b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, x, y);
}

Reg Kernel::max(Reg x, Reg y) {
  return b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, x, y);
}

Reg Kernel::spread(Reg value, unsigned width) {
  if (width == 1 || value->getType()->isVectorTy())
    return value;
  return b.CreateVectorSplat(width, value);
}

Reg Kernel::getAddress(const Buffer &buffer, Reg element) {
  return b.CreateInBoundsGEP(
      getMemoryType(buffer.element),
      b.CreateInBoundsPtrAdd(scratchBase, index(buffer.offset)), element);
}

Reg Kernel::describe(Operation *op) {
  std::string where = getSourceLine(op);
  Reg &string = strings[where];
  if (!string)
    string = b.CreateGlobalString(where);
  return string;
}

void Kernel::callRuntime(StringRef name, ArrayRef<Reg> arguments) {
  SmallVector<Reg> all{program};
  llvm::append_range(all, arguments);
  auto types = llvm::map_to_vector(all, [](Reg r) { return r->getType(); });
  b.CreateCall(function->getParent()->getOrInsertFunction(
                   name, llvm::FunctionType::get(b.getVoidTy(), types, false)),
               all);
}

Variable Kernel::makeVariable(llvm::Type *type) {
  llvm::BasicBlock &entry = function->getEntryBlock();
  llvm::AllocaInst *address =
      llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  address->setAlignment(std::min(address->getAlign(), llvm::Align(kCacheLine)));
  return {address};
}

Reg Kernel::read(Variable variable) {
  return b.CreateAlignedLoad(variable.address->getAllocatedType(),
                             variable.address, variable.address->getAlign());
}

void Kernel::write(Variable variable, Reg value) {
  b.CreateAlignedStore(value, variable.address, variable.address->getAlign());
}

llvm::BasicBlock *Kernel::makeBlock(StringRef name) {
  return llvm::BasicBlock::Create(b.getContext(), name, function);
}

void Kernel::emitLoop(Reg begin, Reg end, int64_t step,
                      function_ref<void(Reg)> body) {
  auto *first = dyn_cast<llvm::ConstantInt>(begin);
  auto *last = dyn_cast<llvm::ConstantInt>(end);
  if (first && last && last->getSExtValue() - first->getSExtValue() == step) {
    body(begin);
    return;
  }
  Variable counter = makeVariable(b.getInt64Ty());
  write(counter, begin);
  llvm::BasicBlock *head = makeBlock("loop");
  b.CreateBr(head);
  b.SetInsertPoint(head);
  Reg current = read(counter);
  body(current);
  Reg next = b.CreateNSWAdd(current, index(step));
  write(counter, next);
  llvm::BasicBlock *done = makeBlock("done");
  b.CreateCondBr(b.CreateICmpNE(next, end), head, done);
  b.SetInsertPoint(done);
}

void Kernel::emitUntil(function_ref<Reg()> body) {
  llvm::BasicBlock *again = makeBlock("again");
  b.CreateBr(again);
  b.SetInsertPoint(again);
  Reg isDone = body();
  llvm::BasicBlock *done = makeBlock("done");
  b.CreateCondBr(isDone, done, again);
  b.SetInsertPoint(done);
}

void Kernel::emitIf(Reg condition, function_ref<void()> then,
                    function_ref<void()> otherwise, bool isLikely) {
  if (auto *known = dyn_cast<llvm::ConstantInt>(condition)) {
    if (function_ref<void()> taken = known->isOne() ? then : otherwise)
      taken();
    return;
  }
  llvm::BasicBlock *yes = makeBlock("then");
  llvm::BasicBlock *no = makeBlock("else");
  llvm::BasicBlock *join = makeBlock("join");
  llvm::MDBuilder metadata(b.getContext());
  b.CreateCondBr(condition, yes, no,
                 isLikely ? metadata.createBranchWeights(100, 1) : nullptr);
  for (auto [block, emit] : {std::pair(yes, then), std::pair(no, otherwise)}) {
    b.SetInsertPoint(block);
    if (emit)
      emit();
    b.CreateBr(join);
  }
  b.SetInsertPoint(join);
}

void Kernel::emitPiece(function_ref<void()> body) {
  llvm::BasicBlock *first = makeBlock("piece");
  b.CreateBr(first);
  b.SetInsertPoint(first);
  size_t before = pieces.size();
  body();
  pieces.resize(before);
  auto &blocks = pieces.emplace_back();
  for (llvm::BasicBlock *block = first; block; block = block->getNextNode())
    blocks.push_back(block);
  llvm::BasicBlock *next = makeBlock("next");
  b.CreateBr(next);
  b.SetInsertPoint(next);
}

InFlightDiagnostic Kernel::fail(Operation *op) {
  failed = true;
  return op->emitError("the CPU back end ");
}

} // namespace graft::cpu
