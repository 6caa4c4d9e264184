//===- Updates.cpp - Atomics that go through the runtime's queues ---------===//

#include "Plan/Updates.h"

#include "CodeGen/Atomics.h"
#include "CodeGen/Gather.h"
#include "CodeGen/LaneEvaluator.h"
#include "CodeGen/Prefetch.h"
#include "CodeGen/Runs.h"
#include "KernelABI.h"
#include "Prepare/PreparedIR.h"
#include "llvm/IR/Module.h"

namespace graft::cpu {

static_assert(kMaxWidth <= kMaxUpdateLanes);

namespace {
/// Emits the kernel's UpdateApplier.
class Applier {
public:
  Applier(llvm::Function &function, const Machine &machine)
      : b(function), machine(machine),
        isAtomic(b.CreateIsNotNull(function.getArg(2))) {}
  void emit(ArrayRef<UpdateForm> forms);

private:
  Reg loadField(llvm::Type *type, Reg record, size_t offset) {
    return b.CreateLoad(type, b.CreatePtrAdd(record, b.getInt64(offset)));
  }
  void applyOne(const UpdateForm &form, Reg pointer, Reg value);
  void applyVector(const UpdateForm &form, Reg origin, Reg values, Reg lanes);
  void applyVectors(const UpdateForm &form, Reg record);

  CodeBuilder b;
  const Machine &machine;
  Reg isAtomic;
};
} // namespace

void Applier::applyOne(const UpdateForm &form, Reg pointer, Reg value) {
  b.emitIf(
      b.CreateNot(isAtomic),
      [&] {
        Reg old =
            b.CreateAlignedLoad(value->getType(), pointer, llvm::Align(1));
        b.CreateAlignedStore(
            emitUpdated(b, form.operation, form.element, old, value), pointer,
            llvm::Align(1));
      },
      [&] {
        emitAtomicUpdate(b, form.operation, form.element, pointer, value);
      },
      /*isLikely=*/true);
}

void Applier::applyVector(const UpdateForm &form, Reg origin, Reg values,
                          Reg lanes) {
  llvm::Type *element = getMemoryType(b, form.element);
  llvm::Type *type = llvm::FixedVectorType::get(element, form.width);
  llvm::Align any(1);
  Reg on = b.CreateBitCast(b.CreateTrunc(lanes, b.getIntNTy(form.width)),
                           type->getWithNewType(b.getInt1Ty()));
  auto update = [&](Reg old) {
    return emitUpdated(b, form.operation, form.element, old,
                       b.CreateAlignedLoad(type, values, any));
  };
  auto applyWhole = [&] {
    b.CreateAlignedStore(update(b.CreateAlignedLoad(type, origin, any)), origin,
                         any);
  };
  auto applyMasked = [&] {
    Reg old = loadWhere(b, machine, origin, on,
                        llvm::Constant::getNullValue(type), values);
    storeWhere(b, machine, origin, on, update(old), values);
  };
  auto applyEach = [&] {
    forEachBit(b, lanes, [&](Reg lane) {
      applyOne(form, b.CreateGEP(element, origin, lane),
               b.CreateAlignedLoad(element, b.CreateGEP(element, values, lane),
                                   any));
    });
  };
  Reg isPlain = b.CreateNot(isAtomic);
  Reg hasMasks =
      b.getInt1(getElementBytes(form.element) >= machine.minMaskedBytes);
  b.emitIf(b.CreateAnd(isPlain, isAllOn(b, on)), applyWhole, [&] {
    b.emitIf(b.CreateAnd(isPlain, hasMasks), applyMasked, applyEach);
  });
}

void Applier::applyVectors(const UpdateForm &form, Reg record) {
  llvm::Type *word = b.getInt64Ty();
  int64_t bytes = getElementBytes(form.element);
  Reg origin = loadField(b.getPtrTy(), record, offsetof(UpdateVector, origin));
  Reg values = loadField(b.getPtrTy(), record, offsetof(UpdateVector, values));
  Reg lanes = loadField(word, record, offsetof(UpdateVector, lanes));
  Reg length = b.CreateSub(loadField(word, record, offsetof(UpdateVector, end)),
                           b.CreatePtrToInt(origin, word));
  Variable done = b.makeVariable(word);
  b.write(done, b.index(0));
  b.emitUntil([&] {
    Reg offset = b.read(done);
    Reg left = b.CreateUDiv(b.CreateSub(length, offset), b.index(bytes));
    Reg within = b.CreateLShr(
        b.index(-1),
        b.CreateSub(b.index(64), b.min(left, b.index(form.width))));
    applyVector(form, b.CreatePtrAdd(origin, offset),
                b.CreatePtrAdd(values, offset), b.CreateAnd(lanes, within));
    b.write(done, b.CreateAdd(offset, b.index(form.width * bytes)));
    return b.CreateICmpUGE(b.read(done), length);
  });
}

void Applier::emit(ArrayRef<UpdateForm> forms) {
  Variable next = b.makeVariable(b.getPtrTy());
  b.write(next, b.getFunction().getArg(0));
  b.emitUntil([&] {
    Reg update = b.read(next);
    Reg target = loadField(b.getInt64Ty(), update, offsetof(Update, target));
    llvm::BasicBlock *done = b.makeBlock("applied");
    llvm::SwitchInst *choice =
        b.CreateSwitch(b.CreateLShr(target, kUpdateKindShift), done);
    auto addCase = [&](uint64_t number, function_ref<void()> body) {
      b.SetInsertPoint(b.makeBlock("kind"));
      choice->addCase(b.getInt64(number), b.GetInsertBlock());
      body();
      b.CreateBr(done);
    };
    auto getOperand = [&](llvm::Type *type) {
      return loadField(type, update, offsetof(Update, operand));
    };
    for (auto [number, each] : llvm::enumerate(forms)) {
      const UpdateForm &form = each;
      addCase(number, [&] {
        Reg address = b.CreateAnd(target, llvm::maxUIntN(kUpdateKindShift));
        applyOne(form, b.CreateIntToPtr(address, b.getPtrTy()),
                 getOperand(getMemoryType(b, form.element)));
      });
      if (form.width > 1)
        addCase(number + kVectorUpdate,
                [&] { applyVectors(form, getOperand(b.getPtrTy())); });
    }
    b.SetInsertPoint(done);
    update = b.CreatePtrAdd(update, b.getInt64(sizeof(Update)));
    b.write(next, update);
    return b.CreateICmpEQ(update, b.getFunction().getArg(1));
  });
  b.CreateRetVoid();
}

static Reg getApplier(Kernel &k, ArrayRef<UpdateForm> forms) {
  constexpr StringLiteral kName = "apply_updates";
  auto &b = k.b;
  llvm::Module &module = *b.getFunction().getParent();
  if (llvm::Function *known = module.getFunction(kName))
    return known;
  llvm::Function *function = llvm::Function::Create(
      llvm::FunctionType::get(
          b.getVoidTy(), {b.getPtrTy(), b.getPtrTy(), b.getInt32Ty()}, false),
      llvm::Function::InternalLinkage, kName, module);
  function->setDoesNotThrow();
  Applier(*function, k.machine).emit(forms);
  return function;
}

static void openQueues(Kernel &k, const KernelUpdates &updates) {
  auto &b = k.b;
  auto open = [&] {
    size_t count = updates.tensors.size();
    Reg list =
        b.makeVariable(llvm::ArrayType::get(b.getPtrTy(), count)).address;
    for (auto [i, tensor] : llvm::enumerate(updates.tensors)) {
      Reg address = k.values.scalars.at(tensor);
      if (address->getType()->isStructTy())
        address = b.CreateExtractValue(address, kBase);
      b.CreateStore(address, b.CreateConstGEP1_64(b.getPtrTy(), list, i));
    }
    k.runtime.call("graft_open_queues",
                   {getApplier(k, updates.forms), list, b.getInt32(count)});
  };
  Reg queues =
      b.CreateLoad(b.getPtrTy(), k.runtime.getField(offsetof(Program, queues)));
  b.emitIf(b.CreateIsNotNull(queues), [] {}, open, /*isLikely=*/true);
}

/// The `starts` of `graft_queue_updates`.
static Reg findStarts(CodeBuilder &b, Reg addresses, unsigned width,
                      int64_t bytes) {
  if (width == 1)
    return b.index(1);
  SmallVector<int> before{0};
  llvm::append_range(before, llvm::seq(static_cast<int>(width) - 1));
  Reg distances =
      b.CreateSub(addresses, b.CreateShuffleVector(addresses, before));
  Reg isApart = b.CreateICmpNE(distances, b.spread(b.index(bytes), width));
  return b.CreateZExt(getBits(b, isApart), b.getInt64Ty());
}

/// Puts a vector of operands `offset` bytes after `nextValues`.
static void storeValues(LaneEvaluator &lanes, tt::AtomicRMWOp op,
                        const Point &point, Reg offset) {
  auto &b = lanes.k.b;
  Reg next = b.CreateLoad(
      b.getPtrTy(), lanes.k.runtime.getField(offsetof(Program, nextValues)));
  b.CreateAlignedStore(toMemory(b, lanes.getVector(op.getVal(), point)),
                       b.CreatePtrAdd(next, offset), llvm::Align(1));
}

static void queueLanes(Kernel &k, tt::AtomicRMWOp op, Reg description,
                       unsigned width, const Point &point) {
  auto &b = k.b;
  int64_t bytes = getElementBytes(op.getType());
  LaneEvaluator lanes(k, width);
  Reg on = b.getInt(APInt::getLowBitsSet(64, width));
  if (op.getMask()) {
    Reg mask = lanes.getVector(op.getMask(), point);
    on = b.CreateZExt(width > 1 ? getBits(b, mask) : mask, on->getType());
  }
  b.emitIf(b.CreateIsNotNull(on), [&] {
    Reg pointers = lanes.getVector(op.getPtr(), point);
    Reg addresses =
        b.CreatePtrToInt(pointers, getTypeLike(b.getInt64Ty(), pointers));
    storeValues(lanes, op, point, b.index(0));
    b.CreateAlignedStore(addresses, b.getLaneSpace(), llvm::Align(1));
    k.runtime.call("graft_queue_updates",
                   {description, b.getLaneSpace(), on,
                    findStarts(b, addresses, width, bytes)});
  });
}

static void queueBlock(Kernel &k, tt::AtomicRMWOp op, Reg description,
                       unsigned width) {
  auto &b = k.b;
  k.values.unsettled.clear();
  Frame frame(k, getShape(op.getPtr()), width);
  Frame singles(k, frame.shape, 1);
  AccessPattern access(k, op, View::of(op.getPtr()).dims,
                       {singles.dim, singles.dim, 1});
  Prefetcher prefetcher(k, op.getOperation(),
                        llvm::product_of(frame.shape) / width);
  auto queueRun = [&](const Point &start, Reg address, Reg, Reg count) {
    Reg position = start[frame.dim].base;
    Reg first = b.CreateAnd(position, -frame.step);
    Reg end = b.CreateAnd(
        b.CreateAdd(b.CreateAdd(position, count), b.index(frame.step - 1)),
        -frame.step);
    auto toBytes = [&](Reg n) { return b.CreateMul(n, b.index(access.bytes)); };
    b.emitLoop(first, end, frame.step, [&](Reg at) {
      Point point = frame.at(start, at);
      setConsecutive(point[frame.dim], width);
      prefetcher.step(frame.getStepNumber(point));
      LaneEvaluator lanes(k, width);
      storeValues(lanes, op, point, toBytes(b.CreateSub(at, first)));
    });
    k.runtime.call("graft_queue_run",
                   {description, b.CreatePtrToInt(address, b.getInt64Ty()),
                    toBytes(count), toBytes(b.CreateSub(position, first))});
  };
  if (width > 1 && frame.dim == singles.dim && access.isContiguous() &&
      !access.hasPeriods() && hasRuns(singles, access))
    return forEachRun(singles, access, kMaxRunBytes / access.bytes, queueRun);
  frame.forEachStep([&](const Point &point) {
    prefetcher.step(frame.getStepNumber(point));
    queueLanes(k, op, description, width, point);
  });
}

bool emitQueuedUpdate(Kernel &k, tt::AtomicRMWOp op) {
  auto &b = k.b;
  if (k.options.general || !isBlindUpdate(op))
    return false;
  KernelUpdates updates(op->getParentOfType<tt::FuncOp>(), k.machine);
  UpdateForm form(op, k.machine);
  bool isDeferred = canDefer(op);
  if (updates.forms.size() > kVectorUpdate || (!isDeferred && form.width == 1))
    return false;
  int64_t bytes = getElementBytes(form.element);
  UpdateKind kind{static_cast<uint8_t>(llvm::find(updates.forms, form) -
                                       updates.forms.begin()),
                  static_cast<uint8_t>(bytes), static_cast<uint8_t>(form.width),
                  isDeferred, isDeferred && updates.areIntegerSums()};
  Reg description = b.CreateGlobalString(
      StringRef(reinterpret_cast<const char *>(&kind), sizeof kind));
  openQueues(k, updates);

  if (isBlock(op.getPtr()))
    queueBlock(k, op, description, form.width);
  else
    queueLanes(k, op, description, 1, {});
  if (!isDeferred)
    k.runtime.call("graft_apply_updates", {});
  return true;
}

} // namespace graft::cpu
