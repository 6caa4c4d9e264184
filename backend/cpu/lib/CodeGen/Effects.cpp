//===- Effects.cpp - Ops that go an element at a time ---------------------===//

#include "CodeGen/Access.h"
#include "CodeGen/Gather.h"
#include "CodeGen/Ops.h"
#include "CodeGen/Sums.h"

#include "KernelABI.h"
#include "Prepare/Prepare.h"

namespace graft::cpu {

/// Kernels lean on barriers, which are dropped, to order relaxed atomics.
constexpr auto kOrdering = llvm::AtomicOrdering::SequentiallyConsistent;

/// Runs `body` for each element of `like`, which may be a scalar.
static void forEachElement(Kernel &k, Value like,
                           function_ref<void(Lanes &, const Point &)> body) {
  auto run = [&](const Point &point) {
    Lanes lanes(k);
    body(lanes, point);
  };
  if (isBlock(like))
    Frame(k, getShape(like), 1).forEachStep(run);
  else
    run({});
}

static void define(Lanes &lanes, Value result, const Point &point, Reg value) {
  if (isBlock(result))
    lanes.write(lanes.k.buffers.at(result), point, value);
  else
    lanes.k.scalars[result] = value;
}

static Reg asBits(Kernel &k, Reg value) {
  if (value->getType()->isPointerTy())
    return k.b.CreatePtrToInt(value, k.b.getInt64Ty());
  return k.b.CreateBitCast(
      value, k.b.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
}

static Reg loadAtomically(Kernel &k, llvm::Type *type, Reg pointer) {
  llvm::LoadInst *load = k.b.CreateLoad(type, pointer);
  load->setAtomic(llvm::AtomicOrdering::Acquire);
  return load;
}

static Reg compareAndSwap(Kernel &k, Reg pointer, Reg expected, Reg value) {
  Reg pair =
      k.b.CreateAtomicCmpXchg(pointer, asBits(k, expected), asBits(k, value),
                              llvm::MaybeAlign(), kOrdering, kOrdering);
  return k.b.CreateBitOrPointerCast(k.b.CreateExtractValue(pair, 0),
                                    value->getType());
}

static Reg updateFloat(Kernel &k, tt::AtomicRMWOp op, Reg pointer, Reg value) {
  auto &b = k.b;
  Type type = getElementTypeOrSelf(op.getType());
  Reg old = nullptr;
  k.emitUntil([&] {
    // A torn guess only makes the swap fail.
    old = b.CreateFreeze(
        b.CreateLoad(value->getType(), pointer, /*isVolatile=*/true));
    Reg x = k.widen(old, type);
    Reg y = k.widen(value, type);
    Reg result = op.getAtomicRmwOp() == tt::RMWOp::MAX   ? b.CreateMaxNum(x, y)
                 : op.getAtomicRmwOp() == tt::RMWOp::MIN ? b.CreateMinNum(x, y)
                                                         : b.CreateFAdd(x, y);
    Reg seen = compareAndSwap(k, pointer, old, k.narrow(result, type));
    return b.CreateICmpEQ(asBits(k, seen), asBits(k, old));
  });
  return old;
}

static Reg update(Kernel &k, tt::AtomicRMWOp op, Reg pointer, Reg value) {
  using Rmw = llvm::AtomicRMWInst;
  if (isa<FloatType>(getElementTypeOrSelf(op.getType())) &&
      op.getAtomicRmwOp() != tt::RMWOp::XCHG)
    return updateFloat(k, op, pointer, value);
  constexpr Rmw::BinOp kinds[] = {Rmw::And,  Rmw::Or,  Rmw::Xor, Rmw::Add,
                                  Rmw::FAdd, Rmw::Max, Rmw::Min, Rmw::UMax,
                                  Rmw::UMin, Rmw::Xchg};
  return k.b.CreateAtomicRMW(
      kinds[static_cast<unsigned>(op.getAtomicRmwOp()) - 1], pointer, value,
      llvm::MaybeAlign(), kOrdering);
}

static Reg readClock(Kernel &k) {
  llvm::Type *type = llvm::FunctionType::get(k.b.getInt64Ty(), false);
  return k.b.CreateCall(k.function->getParent()->getOrInsertFunction(
      "graft_nanoseconds", cast<llvm::FunctionType>(type)));
}

static Reg poll(Kernel &k, Reg pointer, Reg expected, Reg started, Reg budget) {
  auto &b = k.b;
  Reg isSeen = nullptr;
  k.emitUntil([&] {
    isSeen = b.CreateICmpEQ(loadAtomically(k, expected->getType(), pointer),
                            expected);
    k.emitIf(b.CreateNot(isSeen), [&] { k.callRuntime("graft_yield", {}); });
    if (!budget)
      return isSeen;
    return b.CreateOr(
        isSeen, b.CreateICmpUGE(b.CreateSub(readClock(k), started), budget));
  });
  return isSeen;
}

/// Adds to neighbouring floats with one swap for every 16 aligned bytes.
static bool emitWideAdd(Kernel &k, tt::AtomicRMWOp op) {
  constexpr int64_t kSwapBytes = kSumCellBytes;
  auto &b = k.b;
  ArrayRef<int64_t> shape = getShape(op.getPtr());
  int64_t bytes = getElementBytes(op.getType());
  if (op.getAtomicRmwOp() != tt::RMWOp::FADD || !op->use_empty() ||
      k.options.check || k.options.general || !k.machine.hasWideAtomics ||
      shape.empty() || shape[getInnerDim(shape)] * bytes < kSwapBytes)
    return false;
  bool isDeferred = canDefer(k, op);
  auto add = [&](Reg pointer, Reg value) {
    auto addNow = [&] { updateFloat(k, op, pointer, value); };
    isDeferred ? emitDeferredAdd(k, pointer, value, addNow) : addNow();
  };
  Frame frame(k, shape, kSwapBytes / bytes);
  frame.forEachStep([&](const Point &point) {
    Lanes lanes(k, frame.width);
    Pointers pointers(k, lanes.get(op.getPtr(), point), bytes, frame.width);
    Reg values = lanes.getVector(op.getVal(), point);
    Reg on = op.getMask() ? lanes.getVector(op.getMask(), point) : nullptr;
    Reg first = pointers.get(0);
    Reg isAligned = b.CreateIsNull(
        b.CreateAnd(b.CreatePtrToInt(first, b.getInt64Ty()), kSwapBytes - 1));
    auto addEach = [&] {
      for (unsigned lane = 0; lane < frame.width; ++lane)
        k.emitIf(on ? slice(k, on, lane, 1) : b.getTrue(),
                 [&] { add(pointers.get(lane), slice(k, values, lane, 1)); });
    };
    k.emitIf(
        b.CreateAnd({isAligned, isAllOn(k, on), pointers.areConsecutive()}),
        [&] { add(first, values); }, addEach, /*isLikely=*/true);
  });
  return true;
}

void emitAtomic(Kernel &k, Operation *op) {
  auto rmw = dyn_cast<tt::AtomicRMWOp>(op);
  if (rmw && emitWideAdd(k, rmw))
    return;
  bool isDeferred = rmw && canDefer(k, rmw);
  auto &b = k.b;
  Value pointers = op->getOperand(0);
  Type element = getElementTypeOrSelf(tt::getPointeeType(pointers.getType()));
  auto wait = dyn_cast<tt::AtomicPollOp>(op);
  Reg budget =
      wait && wait.getTimeout() ? k.scalars.at(wait.getTimeout()) : nullptr;
  Reg started = budget ? readClock(k) : nullptr;
  emitWrapChecks(k, op);

  auto perform = [&](ArrayRef<Reg> x) -> Reg {
    if (k.options.check)
      k.callRuntime("graft_check_atomic",
                    {k.describe(op), getOrigin(k, op), x[0],
                     b.getInt32(getElementBytes(element))});
    if (rmw)
      return update(k, rmw, x[0], x[1]);
    if (isa<tt::AtomicCASOp>(op))
      return compareAndSwap(k, x[0], x[1], x[2]);
    if (isa<tt::AtomicLoadOp>(op))
      return loadAtomically(k, k.getMemoryType(element), x[0]);
    if (wait)
      return k.toMemory(poll(k, x[0], x[1], started, budget));
    b.CreateStore(x[1], x[0])->setAtomic(kOrdering);
    return nullptr;
  };
  forEachElement(k, pointers, [&](Lanes &lanes, const Point &point) {
    auto x = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return k.toMemory(lanes.get(operand, point));
    });
    Value mask = getAccessMask(op);
    Reg isOn = mask ? lanes.get(mask, point) : b.getTrue();
    if (isDeferred) {
      k.emitIf(isOn,
               [&] { emitDeferredAdd(k, x[0], x[1], [&] { perform(x); }); });
      return;
    }
    if (op->getNumResults() == 0) {
      k.emitIf(isOn, [&] { perform(x); });
      return;
    }
    Value result = op->getResult(0);
    llvm::Type *type = k.getMemoryType(result.getType());
    Variable old = k.makeVariable(type);
    k.write(old, llvm::Constant::getNullValue(type));
    k.emitIf(isOn, [&] { k.write(old, perform(x)); });
    define(lanes, result, point, k.fromMemory(k.read(old), result.getType()));
  });
}

void emitOriginCheck(Kernel &k, Operation *op) {
  constexpr int64_t kMaxLanes = 16;
  auto &b = k.b;
  Value pointers = op->getOperand(0);
  int64_t bytes = getElementBytes(tt::getPointeeType(pointers.getType()));
  Reg access = b.CreateGlobalString(op->getAttrOfType<StringAttr>(kAccessAttr));
  auto check = [&](Reg origin, Reg first, int64_t count) {
    k.callRuntime("graft_check_origin", {k.describe(op), access, origin, first,
                                         k.index(count), b.getInt32(bytes)});
  };
  auto checkLanes = [&](unsigned width, const Point &point) {
    Lanes lanes(k, width);
    Reg addresses = lanes.getVector(pointers, point);
    Reg origins = lanes.getVector(op->getOperand(1), point);
    Reg on = op->getNumOperands() > 2
                 ? lanes.getVector(op->getOperand(2), point)
                 : k.spread(b.getTrue(), width);
    if (width == 1)
      return k.emitIf(on, [&] { check(origins, addresses, 1); });
    Reg origin = slice(k, origins, 0, 1);
    Reg areAlike =
        b.CreateAnd(on, b.CreateICmpEQ(origins, k.spread(origin, width)));
    auto checkOne = [&](Reg lane) {
      auto take = [&](Reg vector) {
        return b.CreateExtractElement(vector, lane);
      };
      k.emitIf(take(on), [&] { check(take(origins), take(addresses), 1); });
    };
    k.emitIf(
        b.CreateAnd(isAllOn(k, areAlike),
                    Pointers(k, addresses, bytes, width).areConsecutive()),
        [&] { check(origin, slice(k, addresses, 0, 1), width); },
        [&] { k.emitLoop(width, 1, checkOne); });
  };
  if (!isBlock(pointers))
    return checkLanes(1, {});
  Frame frame(k, getShape(pointers), kMaxLanes);
  frame.forEachStep(
      [&](const Point &point) { checkLanes(frame.width, point); });
}

void emitPrint(Kernel &k, tt::PrintOp print) {
  auto &b = k.b;
  Reg prefix = b.CreateGlobalString(print.getPrefix());
  Reg null = llvm::ConstantPointerNull::get(b.getPtrTy());
  auto call = [&](int32_t operand, PrintKind kind, int64_t bytes, size_t rank,
                  Reg extents, Reg data) {
    k.callRuntime("graft_print",
                  {prefix, b.getInt32(operand),
                   b.getInt32(static_cast<int32_t>(kind)), b.getInt32(bytes),
                   b.getInt32(rank), extents, data});
  };
  if (print.getArgs().empty())
    call(-1, PrintKind::Signed, 0, 0, null, null);
  for (auto [i, value] : llvm::enumerate(print.getArgs())) {
    Type element = getElementTypeOrSelf(value);
    bool isSigned = i < print.getIsSigned().size() && print.getIsSigned()[i];
    PrintKind kind = isa<tt::PointerType>(element) ? PrintKind::Pointer
                     : print.getHex()              ? PrintKind::Hex
                     : isa<FloatType>(element)     ? PrintKind::Float
                     : isSigned                    ? PrintKind::Signed
                                                   : PrintKind::Unsigned;
    bool widens = kind == PrintKind::Float && !element.isF64();
    Type shown = widens ? Float32Type::get(print.getContext()) : element;
    Value block = value;
    ArrayRef<int64_t> shape = getShape(block);
    Buffer buffer = k.scratch.allocate(shown, shape);
    forEachElement(k, block, [&](Lanes &lanes, const Point &point) {
      Reg x = lanes.get(block, point);
      lanes.write(buffer, point, widens ? k.widen(x, element) : x);
    });
    SmallVector<uint32_t> sizes(shape.begin(), shape.end());
    llvm::Constant *table = llvm::ConstantDataArray::get(b.getContext(), sizes);
    auto *extents = new llvm::GlobalVariable(
        *k.function->getParent(), table->getType(), /*isConstant=*/true,
        llvm::GlobalValue::PrivateLinkage, table);
    call(print.getArgs().size() == 1 ? -1 : static_cast<int32_t>(i), kind,
         getElementBytes(shown), shape.size(), extents,
         k.getAddress(buffer, k.index(0)));
    k.scratch.release(buffer);
  }
}

void emitAssert(Kernel &k, tt::AssertOp check) {
  Value condition = check.getCondition();
  auto require = [&](Reg holds) {
    if (holds->getType()->isVectorTy())
      holds = k.b.CreateAndReduce(holds);
    k.emitIf(
        holds, [] {},
        [&] {
          k.callRuntime(
              "graft_assert_failed",
              {k.describe(check), k.b.CreateGlobalString(check.getMessage())});
        },
        /*isLikely=*/true);
  };
  if (!isBlock(condition)) {
    require(k.scalars.at(condition));
    return;
  }
  Frame frame(k, getShape(condition), k.machine.vectorBytes / 4);
  frame.forEachStep([&](const Point &point) {
    require(Lanes(k, frame.width).get(condition, point));
  });
}

void emitHistogram(Kernel &k, tt::HistogramOp histogram) {
  auto &b = k.b;
  const Buffer bins = k.buffers.at(histogram);
  int64_t count = getShape(histogram)[0];
  llvm::Type *type = k.getType(bins.element);
  b.CreateMemSet(k.getAddress(bins, k.index(0)), b.getInt8(0),
                 count * getElementBytes(bins.element), llvm::MaybeAlign());
  forEachElement(k, histogram.getSrc(), [&](Lanes &lanes, const Point &point) {
    Reg bin =
        b.CreateZExt(lanes.get(histogram.getSrc(), point), b.getInt64Ty());
    Reg counts = b.CreateICmpULT(bin, k.index(count));
    if (Value mask = histogram.getMask())
      counts = b.CreateAnd(counts, lanes.get(mask, point));
    Point slot{Coord{b.CreateAnd(bin, count - 1)}};
    lanes.write(
        bins, slot,
        b.CreateAdd(lanes.read(bins, slot), b.CreateZExt(counts, type)));
  });
}

void emitMap(Kernel &k, tt::MapElementwiseOp map) {
  ArrayRef<int64_t> shape = getShape(map.getSrcs()[0]);
  int64_t pack = map.getPack();
  if (llvm::product_of(shape) % pack != 0) {
    k.fail(map) << "needs a block whose size is a multiple of `pack`";
    return;
  }
  bool isVector = pack == 1 && isVectorizable(map.getScalarOp());
  Frame frame(k, shape, isVector ? k.machine.vectorBytes / 4 : pack);
  frame.forEachStep([&](const Point &first) {
    SmallVector<Point> points(pack, isVector ? first : getFirstLane(first));
    for (auto [lane, point] : llvm::enumerate(points))
      for (auto [coord, spread] : llvm::zip(point, first))
        coord.base = k.b.CreateAdd(coord.base, k.index(spread.getOffset(lane)));
    Lanes lanes(k, isVector ? frame.width : 1);
    SmallVector<Reg> arguments;
    for (Value source : map.getSrcs())
      for (const Point &point : points)
        arguments.push_back(lanes.get(source, point));
    for (auto [i, value] :
         llvm::enumerate(emitRegion(k, map.getScalarOp(), arguments)))
      define(lanes, map->getResult(i / pack), points[i % pack], value);
  });
}

} // namespace graft::cpu
