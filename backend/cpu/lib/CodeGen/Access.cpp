//===- Access.cpp - Loads and stores --------------------------------------===//

#include "CodeGen/Access.h"

#include "KernelABI.h"

namespace graft::cpu {

/// No system has smaller pages.
constexpr int64_t kPageBytes = 4096;
/// Up to this many elements apart, whole vectors are loaded and shuffled.
constexpr int64_t kMaxShuffledStride = 4;

static Type getPointee(Operation *op) {
  return getElementTypeOrSelf(tt::getPointeeType(op->getOperand(0).getType()));
}

static llvm::Type *getVectorType(llvm::Type *type, unsigned width) {
  return width == 1 ? type : llvm::FixedVectorType::get(type, width);
}

Reg getOrigin(Kernel &k, Operation *op) {
  SmallVector<BlockArgument> origins = getPointerOrigins(op->getOperand(0));
  int32_t origin = kOriginUnknown;
  if (llvm::is_contained(origins, BlockArgument()))
    origin = kOriginComputed;
  else if (origins.size() == 1)
    origin = static_cast<int32_t>(origins.front().getArgNumber());
  return k.b.getInt32(origin);
}

void emitWrapChecks(Kernel &k, Operation *op) {
  if (!k.options.check)
    return;
  IndexAnalysis analysis;
  for (const NoWrap &condition :
       analysis.getIndex(op->getOperand(0)).conditions) {
    for (const IndexExpr::Term &term : condition.expr.getTerms()) {
      // A constant factor is the block's size more often than a stride.
      if (condition.width != 32 || term.factors.size() < 2)
        continue;
      tt::GetProgramIdOp pid;
      Reg stride = k.index(term.coefficient);
      for (const Atom &atom : term.factors) {
        Value value = atom.view.value;
        if (atom.kind != Atom::Kind::Symbol || !k.scalars.contains(value))
          stride = nullptr;
        else if (!pid && value.getDefiningOp<tt::GetProgramIdOp>())
          pid = value.getDefiningOp<tt::GetProgramIdOp>();
        else if (stride && isa<IntegerType>(value.getType()))
          stride = k.b.CreateMul(
              stride, k.b.CreateSExt(k.scalars.at(value), k.b.getInt64Ty()));
      }
      if (pid && stride)
        k.callRuntime("graft_check_wrap",
                      {k.describe(op), getOrigin(k, op),
                       k.b.getInt32(pid.getAxisAsInt()), stride,
                       k.b.getInt32(getElementBytes(getPointee(op)))});
    }
  }
}

static void checkLoad(Kernel &k, Operation *op, Reg first, Reg stride,
                      unsigned count) {
  if (!k.options.check)
    return;
  Reg bytes = k.b.getInt32(getElementBytes(getPointee(op)));
  if (cast<tt::LoadOp>(op).getIsVolatile())
    k.callRuntime("graft_check_atomic",
                  {k.describe(op), getOrigin(k, op), first, bytes});
  else
    k.callRuntime("graft_check_load", {k.describe(op), getOrigin(k, op), first,
                                       stride, k.index(count), bytes});
}

static void storeChecked(Kernel &k, Operation *op, Reg first, Reg stride,
                         unsigned count, Reg value) {
  Variable values = k.makeVariable(value->getType());
  k.write(values, value);
  k.callRuntime("graft_checked_store",
                {k.describe(op), getOrigin(k, op), first, stride,
                 k.index(count), k.b.getInt32(getElementBytes(getPointee(op))),
                 values.address});
}

static Reg loadOne(Kernel &k, Operation *op, Reg pointer) {
  checkLoad(k, op, pointer, k.index(0), 1);
  return k.b.CreateAlignedLoad(k.getMemoryType(getPointee(op)), pointer,
                               llvm::Align(1),
                               cast<tt::LoadOp>(op).getIsVolatile());
}

static void storeOne(Kernel &k, Operation *op, Reg pointer, Reg value) {
  if (k.options.check)
    storeChecked(k, op, pointer, k.index(0), 1, value);
  else
    k.b.CreateAlignedStore(value, pointer, llvm::Align(1));
}

Reg emitScalarLoad(Kernel &k, Operation *op, Reg pointer, Reg mask, Reg other) {
  Type element = getPointee(op);
  if (!mask)
    return k.fromMemory(loadOne(k, op, pointer), element);
  llvm::Type *type = k.getMemoryType(element);
  Variable result = k.makeVariable(type);
  k.write(result,
          other ? k.toMemory(other) : llvm::Constant::getNullValue(type));
  k.emitIf(mask, [&] { k.write(result, loadOne(k, op, pointer)); });
  return k.fromMemory(k.read(result), element);
}

void emitScalarStore(Kernel &k, Operation *op, Reg pointer, Reg mask,
                     Reg value) {
  k.emitIf(mask ? mask : k.b.getTrue(),
           [&] { storeOne(k, op, pointer, k.toMemory(value)); });
}

Access::Access(Kernel &k, Operation *op, ArrayRef<int> dims, unsigned dim)
    : op(op), pointer{op->getOperand(0), llvm::to_vector<4>(dims)},
      address(k.strides.getIndex(pointer)),
      bytes(getElementBytes(getPointee(op))), k(k), dim(dim),
      type(k.getMemoryType(getPointee(op))) {
  auto load = dyn_cast<tt::LoadOp>(op);
  mask = {load ? load.getMask() : cast<tt::StoreOp>(op).getMask(),
          pointer.dims};
  if (k.options.general || (load && load.getIsVolatile()) ||
      llvm::product_of(getShape(pointer.value)) == 1) {
    if (mask.value)
      otherParts.push_back(mask);
    return;
  }
  if (k.strides.isLinear(address.expr, address.conditions, dim))
    stride = k.strides.getStride(address.expr, dim);
  if (!mask.value)
    return;
  Mask parts = k.strides.getMask(mask);
  otherParts = parts.opaque;
  for (const Bound &bound : parts.bounds) {
    std::optional<int64_t> step;
    if (k.strides.isLinear(bound.expr, bound.conditions, dim))
      step = k.strides.getStride(bound.expr, dim).value_or(0).getConstant();
    if (step && llvm::isInt<32>(*step))
      bounds.push_back(bound);
    else
      otherParts.push_back(bound.comparison);
  }
}

void Access::start(Probe &probe, const Point &point) {
  if (!stride)
    return;
  startAddress =
      k.b.CreateIntToPtr(probe.evaluate(address.expr), k.b.getPtrTy());
  startPosition = point[dim].base;
  strideBytes = probe.evaluate(*stride);
}

void Access::assume(Lanes &lanes, const Point &point, Span span) const {
  auto set = [&](const View &view, bool truth) {
    lanes.set(view.value, lanes.locate(view, point), k.b.getInt1(truth));
  };
  if (span == Span::Full)
    for (const Bound &bound : bounds)
      set(bound.comparison, true);
  if (span == Span::Off && !bounds.empty())
    set(mask, false);
  if (span == Span::Off && bounds.size() == 1)
    set(bounds.front().comparison, false);
}

/// A vector, or null if every lane is on.
Reg Access::getMask(Lanes &lanes, const Point &point, Span span) const {
  if (!mask.value)
    return nullptr;
  if (span != Span::Full)
    return k.spread(lanes.get(mask, point), lanes.width);
  Reg all = nullptr;
  for (const View &view : otherParts) {
    Reg part = k.spread(lanes.get(view, point), lanes.width);
    all = all ? k.b.CreateAnd(all, part) : part;
  }
  return all;
}

Reg Access::getAddress(const Point &point) const {
  return k.b.CreatePtrAdd(
      startAddress,
      k.b.CreateMul(k.b.CreateSub(point[dim].base, startPosition), strideBytes));
}

Reg Access::hasStride(unsigned width, Span span) const {
  return span == Span::Edge ? k.b.CreateICmpSGE(run, k.index(width))
                            : k.b.getTrue();
}

bool Access::hasMaskedForm() const {
  return isContiguous() && bytes >= k.machine.minMaskedBytes &&
         !k.options.check;
}

static Reg getBits(Kernel &k, Reg mask) {
  unsigned width = cast<llvm::FixedVectorType>(mask->getType())->getNumElements();
  return k.b.CreateBitCast(mask, k.b.getIntNTy(width));
}

static Reg isAllOn(Kernel &k, Reg mask) {
  return mask ? k.b.CreateIsNull(k.b.CreateNot(getBits(k, mask)))
              : k.b.getTrue();
}

Reg Access::loadStrided(Reg first, unsigned width) const {
  auto &b = k.b;
  checkLoad(k, op, first, strideBytes, width);
  auto loadAt = [&](llvm::Type *what, Reg offset) -> Reg {
    return b.CreateAlignedLoad(what, b.CreatePtrAdd(first, offset),
                               llvm::Align(1));
  };
  llvm::Type *vector = getVectorType(type, width);
  std::optional<int64_t> constant = stride->getConstant();
  int64_t step = constant && *constant % bytes == 0 ? *constant / bytes
                                                    : kMaxShuffledStride + 1;
  int64_t last = width - 1;
  if (step == 0)
    return k.spread(loadAt(type, k.index(0)), width);
  if (step == -1)
    return b.CreateVectorReverse(loadAt(vector, k.index(-last * bytes)));
  Reg result = llvm::PoisonValue::get(vector);
  if (step < 0 || step > kMaxShuffledStride) {
    for (unsigned lane = 0; lane < width; ++lane)
      result = b.CreateInsertElement(
          result, loadAt(type, b.CreateMul(strideBytes, k.index(lane))), lane);
    return result;
  }
  for (int64_t part = 0; part < step; ++part) {
    // The last window ends at the last element, so no new page is touched.
    int64_t from = std::min(part * width, last * step - last);
    SmallVector<int> order;
    for (int64_t lane = 0; lane < width; ++lane) {
      int64_t offset = lane * step - from;
      order.push_back(static_cast<int>(
          offset >= 0 && offset < width ? width + offset : lane));
    }
    result = b.CreateShuffleVector(result, loadAt(vector, k.index(from * bytes)),
                                   order);
  }
  return result;
}

void Access::storeStrided(Reg first, unsigned width, Reg value) const {
  auto &b = k.b;
  if (k.options.check) {
    storeChecked(k, op, first, strideBytes, width, value);
  } else if (isContiguous()) {
    b.CreateAlignedStore(value, first, llvm::Align(1));
  } else {
    for (unsigned lane = 0; lane < width; ++lane)
      b.CreateAlignedStore(
          b.CreateExtractElement(value, lane),
          b.CreatePtrAdd(first, b.CreateMul(strideBytes, k.index(lane))),
          llvm::Align(1));
  }
}

namespace {
/// A vector of pointers, as offsets from one base where it was made so.
class Pointers {
public:
  Pointers(Kernel &k, Reg pointers, llvm::Type *type, unsigned width)
      : k(k), width(width) {
    auto *sum = dyn_cast<llvm::GetElementPtrInst>(pointers);
    if (sum && !sum->getPointerOperandType()->isVectorTy() &&
        sum->getSourceElementType() == type) {
      base = sum->getPointerOperand();
      offsets = k.spread(sum->getOperand(1), width);
      unit = type;
    } else {
      pointers = k.spread(pointers, width);
      offsets =
          k.b.CreatePtrToInt(pointers, getTypeLike(k.b.getInt64Ty(), pointers));
    }
  }

  Reg get(unsigned lane) const {
    Reg offset = k.b.CreateExtractElement(offsets, lane);
    return base ? k.b.CreateGEP(unit, base, offset)
                : k.b.CreateIntToPtr(offset, k.b.getPtrTy());
  }

  /// Clamped, selected and loaded indices are often consecutive all the same.
  Reg areConsecutive(int64_t bytes) const {
    auto &b = k.b;
    llvm::Type *type = offsets->getType();
    Reg first = b.CreateExtractElement(offsets, uint64_t{0});
    Reg steps = b.CreateMul(b.CreateStepVector(type),
                            llvm::ConstantInt::get(type, base ? 1 : bytes));
    Reg equal = b.CreateICmpEQ(b.CreateSub(offsets, steps), k.spread(first, width));
    Reg staysInType = b.CreateICmpSLT(
        first, b.getInt(APInt::getSignedMaxValue(type->getScalarSizeInBits()) -
                        width));
    return b.CreateAnd(isAllOn(k, equal), staysInType);
  }

private:
  Kernel &k;
  unsigned width;
  Reg base = nullptr;
  Reg offsets;
  llvm::Type *unit = nullptr;
};
} // namespace

/// Lanes that are off point to a spare variable, so that none needs a branch.
static Reg divert(Kernel &k, Reg pointers, Reg mask, unsigned width) {
  if (!mask)
    return pointers;
  Variable spare = k.makeVariable(k.b.getInt64Ty());
  return k.b.CreateSelect(mask, k.spread(pointers, width),
                          k.spread(spare.address, width));
}

Reg Access::gather(Reg pointers, Reg on, Reg other, unsigned width) const {
  auto &b = k.b;
  Pointers from(k, divert(k, pointers, on, width), type, width);
  llvm::Type *vector = getVectorType(type, width);
  Variable result = k.makeVariable(vector);
  k.emitIf(
      k.options.general ? b.getFalse() : from.areConsecutive(bytes),
      [&] {
        k.write(result, b.CreateAlignedLoad(vector, from.get(0), llvm::Align(1)));
      },
      [&] {
        Reg values = llvm::PoisonValue::get(vector);
        for (unsigned lane = 0; lane < width; ++lane)
          values = b.CreateInsertElement(
              values, b.CreateAlignedLoad(type, from.get(lane), llvm::Align(1)),
              lane);
        k.write(result, values);
      });
  return on ? b.CreateSelect(on, k.read(result), other) : k.read(result);
}

void Access::scatter(Reg pointers, Reg on, Reg value, unsigned width) const {
  auto &b = k.b;
  Pointers to(k, divert(k, pointers, on, width), type, width);
  k.emitIf(
      k.options.general ? b.getFalse() : to.areConsecutive(bytes),
      [&] { b.CreateAlignedStore(value, to.get(0), llvm::Align(1)); },
      [&] {
        for (unsigned lane = 0; lane < width; ++lane)
          b.CreateAlignedStore(b.CreateExtractElement(value, lane),
                               to.get(lane), llvm::Align(1));
      });
}

Reg Access::accessEachLane(const Point &point, unsigned width, Reg on,
                           Reg value) const {
  auto &b = k.b;
  Variable values = k.makeVariable(value->getType());
  k.write(values, value);
  Variable left = k.makeVariable(b.getInt64Ty());
  k.write(left, on ? b.CreateZExt(getBits(k, on), b.getInt64Ty())
                   : b.getInt(APInt::getLowBitsSet(64, width)));
  llvm::BasicBlock *head = k.makeBlock("lanes");
  llvm::BasicBlock *body = k.makeBlock("lane");
  llvm::BasicBlock *done = k.makeBlock("done");
  b.CreateBr(head);
  b.SetInsertPoint(head);
  Reg bits = k.read(left);
  b.CreateCondBr(b.CreateIsNull(bits), done, body);

  b.SetInsertPoint(body);
  Reg lane = b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, b.getTrue());
  Point here = getFirstLane(point);
  here[dim].base = b.CreateAdd(here[dim].base, lane);
  Reg where = Lanes(k).get(pointer, here);
  Reg slot = b.CreateGEP(type, values.address, lane);
  if (isa<tt::LoadOp>(op))
    b.CreateStore(loadOne(k, op, where), slot);
  else
    storeOne(k, op, where, b.CreateLoad(type, slot));
  k.write(left, b.CreateAnd(bits, b.CreateSub(bits, k.index(1))));
  b.CreateBr(head);
  b.SetInsertPoint(done);
  return k.read(values);
}

Reg Access::load(Lanes &lanes, const Point &point, Span span) const {
  auto &b = k.b;
  Type element = getPointee(op);
  Value fill = cast<tt::LoadOp>(op).getOther();
  Reg other = fill ? lanes.get({fill, pointer.dims}, point)
                   : llvm::Constant::getNullValue(k.getType(element));
  if (span == Span::Off && !bounds.empty())
    return other;
  unsigned width = lanes.width;
  Reg on = getMask(lanes, point, span);
  if (width == 1)
    return emitScalarLoad(k, op, lanes.get(pointer, point), on, other);
  other = k.spread(k.toMemory(other), width);
  if (!isLinear())
    return k.fromMemory(
        k.options.check ? accessEachLane(point, width, on, other)
                        : gather(lanes.get(pointer, point), on, other, width),
        element);

  Reg first = getAddress(point);
  Reg isFast = hasStride(width, span);
  if (on && !hasMaskedForm()) {
    Reg isSafe = isAllOn(k, on);
    if (isContiguous() && !k.options.check) {
      // Reading lanes that are off cannot fault in the page of one that is on.
      Reg inPage =
          b.CreateAnd(b.CreatePtrToInt(first, b.getInt64Ty()), kPageBytes - 1);
      isSafe = b.CreateOr(
          isSafe, b.CreateAnd(b.CreateIsNotNull(getBits(k, on)),
                              b.CreateICmpULE(
                                  inPage, k.index(kPageBytes - width * bytes))));
    }
    isFast = b.CreateAnd(isFast, isSafe);
  }
  Variable result = k.makeVariable(other->getType());
  k.emitIf(
      isFast,
      [&] {
        if (on && hasMaskedForm())
          k.write(result, b.CreateMaskedLoad(other->getType(), first,
                                             llvm::Align(1), on, other));
        else if (Reg all = loadStrided(first, width); on)
          k.write(result, b.CreateSelect(on, all, other));
        else
          k.write(result, all);
      },
      [&] { k.write(result, accessEachLane(point, width, on, other)); },
      /*isLikely=*/true);
  return k.fromMemory(k.read(result), element);
}

void Access::store(Lanes &lanes, const Point &point, Span span,
                   Reg value) const {
  if (span == Span::Off && !bounds.empty())
    return;
  unsigned width = lanes.width;
  Reg on = getMask(lanes, point, span);
  if (width == 1) {
    emitScalarStore(k, op, lanes.get(pointer, point), on, value);
    return;
  }
  value = k.spread(k.toMemory(value), width);
  if (!isLinear()) {
    if (k.options.check)
      accessEachLane(point, width, on, value);
    else
      scatter(lanes.get(pointer, point), on, value, width);
    return;
  }
  Reg first = getAddress(point);
  bool isMasked = on && hasMaskedForm();
  k.emitIf(
      k.b.CreateAnd(hasStride(width, span), isAllOn(k, isMasked ? nullptr : on)),
      [&] {
        if (isMasked)
          k.b.CreateMaskedStore(value, first, llvm::Align(1), on);
        else
          storeStrided(first, width, value);
      },
      [&] { accessEachLane(point, width, on, value); }, /*isLikely=*/true);
}

} // namespace graft::cpu
