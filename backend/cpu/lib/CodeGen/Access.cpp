//===- Access.cpp - Loads and stores --------------------------------------===//

#include "CodeGen/Access.h"

#include "CodeGen/Gather.h"
#include "KernelABI.h"
#include "llvm/Analysis/VectorUtils.h"

namespace graft::cpu {

/// No system has smaller pages.
constexpr int64_t kPageBytes = 4096;
/// Up to this many elements apart, whole vectors are loaded and shuffled.
constexpr int64_t kMaxShuffledStride = 4;
constexpr int64_t kMaxRepeat = 16;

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
  k.b.CreateAlignedStore(value, k.spareSpace, llvm::Align(1));
  k.callRuntime("graft_checked_store",
                {k.describe(op), getOrigin(k, op), first, stride,
                 k.index(count), k.b.getInt32(getElementBytes(getPointee(op))),
                 k.spareSpace});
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

Access::Access(Kernel &k, Operation *op, ArrayRef<int> dims, const Row &row)
    : op(op), pointer{op->getOperand(0), llvm::to_vector<4>(dims)},
      address(k.strides.getIndex(pointer)),
      bytes(getElementBytes(getPointee(op))), k(k), row(row),
      type(k.getMemoryType(getPointee(op))) {
  unsigned dim = row.dim;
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
  if (!k.options.check && row.group == 1) {
    address.expr.contains([&](const Atom &atom) {
      std::optional<IndexExpr> period = k.strides.getCountedPeriod(atom, dim);
      // The quotient by a group's size is cheap to read from its buffer.
      if (period &&
          (isPowerOfTwo(*period) ||
           (!period->getConstant() && k.plan.isStored(atom.view.value) &&
            isa<arith::DivSIOp, arith::DivUIOp>(
                atom.view.value.getDefiningOp()))))
        tracked.push_back(atom);
      return false;
    });
    if (load)
      findRepeat();
    if (!stride)
      tracked.clear();
  }
  if (!mask.value)
    return;
  Mask parts = k.strides.getMask(mask);
  otherParts = parts.opaque;
  for (const Bound &bound : parts.bounds) {
    std::optional<int64_t> step;
    bool splitsGroups =
        row.group > 1 && (bound.expr.variesAlong(row.inner) ||
                          llvm::any_of(bound.conditions, [&](const NoWrap &c) {
                            return c.expr.variesAlong(row.inner);
                          }));
    if (!splitsGroups && k.strides.isLinear(bound.expr, bound.conditions, dim))
      step = k.strides.getStride(bound.expr, dim).value_or(0).getConstant();
    if (step && llvm::isInt<32>(*step))
      bounds.push_back(bound);
    else
      otherParts.push_back(bound.comparison);
  }
}

void Access::findRepeat() {
  for (const Atom &atom : tracked) {
    std::optional<Periodic> periodic = k.strides.getPeriodic(atom);
    std::optional<IndexExpr> factor = address.expr.getCoefficient(atom);
    int64_t period = k.strides.getCountedPeriod(atom, row.dim)
                         .value_or(0)
                         .getConstant()
                         .value_or(0);
    if (!periodic || periodic->isRemainder || period < 2 ||
        period > kMaxRepeat || !factor || factor->variesAlong(row.dim) ||
        (address.expr - *factor * atom).variesAlong(row.dim))
      continue;
    if (llvm::all_of(address.conditions, [&](const NoWrap &condition) {
          return condition.expr.getStride(row.dim) ||
                 k.strides.isBounded(condition.expr, {});
        })) {
      repeat = period;
      stride = factor;
    }
  }
}

int64_t Access::getMaxWidth() const {
  int64_t oneVector = k.machine.vectorBytes / 4;
  if (auto load = dyn_cast<tt::LoadOp>(op); load && load.getIsVolatile())
    return 1;
  if (repeat > 1)
    return stride == IndexExpr(bytes) ? kMaxWidth : oneVector * repeat;
  int64_t width = isContiguous() || isUniformLoad() || k.options.check
                      ? kMaxWidth
                      : oneVector;
  // A vector that straddles the end of a period is slow.
  if (isLinear())
    for (auto period : k.strides.getPeriods(address.expr, row.dim))
      width = std::min(width, period && isPowerOfTwo(*period) ? *period
                                                              : 2 * oneVector);
  return width;
}

bool Access::hasOnlyStrides(unsigned rank) const {
  auto hasElements = [](const IndexExpr &expr) {
    return expr.contains([](const Atom &atom) {
      return atom.kind == Atom::Kind::Element && isVarying(atom);
    });
  };
  return !hasElements(address.expr) &&
         llvm::none_of(address.conditions,
                       [&](const NoWrap &c) { return hasElements(c.expr); }) &&
         k.strides.isLinearEverywhere(address.expr, address.conditions, rank);
}

bool Access::hasPeriods() const {
  return !k.options.check &&
         !k.strides.getPeriods(address.expr, row.dim).empty();
}

void Access::start(Probe &probe, const Point &point) {
  if (!stride)
    return;
  startAddress =
      k.b.CreateIntToPtr(probe.evaluate(address.expr), k.b.getPtrTy());
  startProbe = &probe;
  startPosition = point[row.dim].base;
  strideBytes = row.group > 1 ? k.index(bytes) : probe.evaluate(*stride);
}

void Access::measure(Probe &probe) {
  // Lanes that share one computed address must lie in one period.
  int64_t step = probe.frame.step;
  run = probe.getRun(address.expr, address.conditions, tracked,
                     repeat > 1 ? std::min(repeat, step) : step);
}

Reg Access::startSegment(Probe &probe) {
  Reg length = k.index(INT64_MAX);
  truths.clear();
  for (const Bound &bound : bounds) {
    auto [whileTrue, whileFalse] = probe.getRuns(bound);
    truths.push_back(k.b.CreateIsNotNeg(probe.evaluate(bound.expr)));
    length =
        k.min(length, k.b.CreateSelect(truths.back(), whileTrue, whileFalse));
  }
  if (!isLinear())
    return length;
  measure(probe);
  return k.b.CreateSelect(isInUse(Span::Mixed), k.min(length, run), length);
}

Reg Access::isInUse(Span span) const {
  return span == Span::Mixed && !truths.empty() ? k.b.CreateAnd(truths)
                                                : k.b.getTrue();
}

void Access::assume(Lanes &lanes, const Point &point, Span span) const {
  auto set = [&](const View &view, bool truth) {
    lanes.set(view.value, lanes.locate(view, point), k.b.getInt1(truth));
  };
  if (span == Span::Full)
    for (const Bound &bound : bounds)
      set(bound.comparison, true);
  if (span == Span::Mixed)
    for (auto [bound, truth] : llvm::zip(bounds, truths))
      lanes.set(bound.comparison.value, lanes.locate(bound.comparison, point),
                truth);
  if (span == Span::Off && !bounds.empty())
    set(mask, false);
  if (span == Span::Off && bounds.size() == 1)
    set(bounds.front().comparison, false);
}

/// A vector, or null if every lane is on.
Reg Access::getMask(Lanes &lanes, const Point &point, Span span) const {
  if (!mask.value)
    return nullptr;
  if (span == Span::Off || span == Span::Edge)
    return k.spread(lanes.get(mask, point), lanes.width);
  Reg all = nullptr;
  for (const View &view : otherParts) {
    Reg part = k.spread(lanes.get(view, point), lanes.width);
    all = all ? k.b.CreateAnd(all, part) : part;
  }
  return all;
}

Reg Access::getAddress(const Point &point) const {
  if (!tracked.empty())
    return k.b.CreateIntToPtr(startProbe->evaluateAt(address.expr, point),
                              k.b.getPtrTy());
  Reg lanes = k.b.CreateMul(k.b.CreateSub(point[row.dim].base, startPosition),
                            k.index(row.group));
  return k.b.CreatePtrAdd(startAddress, k.b.CreateMul(lanes, strideBytes));
}

Reg Access::hasStride(const Point &point, unsigned width, Span span) const {
  if (span != Span::Edge)
    return k.b.getTrue();
  Reg distance = k.b.CreateSub(point[row.dim].base, startPosition);
  return k.b.CreateICmpSGE(k.b.CreateSub(run, distance),
                           k.index(width / row.group));
}

bool Access::hasMaskedForm() const {
  return isContiguous() && bytes >= k.machine.minMaskedBytes &&
         !k.options.check;
}

Reg Access::loadRepeated(Reg first, unsigned width) const {
  if (repeat == 1)
    return loadStrided(first, width);
  if (repeat >= width)
    return k.spread(loadOne(k, op, first), width);
  return k.b.CreateShuffleVector(
      loadStrided(first, width / repeat),
      llvm::createReplicatedMask(repeat, width / repeat));
}

Reg Access::loadStrided(Reg first, unsigned width) const {
  auto &b = k.b;
  checkLoad(k, op, first, strideBytes, width);
  auto loadAt = [&](llvm::Type *what, Reg offset) -> Reg {
    return b.CreateAlignedLoad(what, b.CreatePtrAdd(first, offset),
                               llvm::Align(1));
  };
  llvm::Type *vector = getVectorType(type, width);
  std::optional<int64_t> constant =
      isContiguous() ? bytes : stride->getConstant();
  int64_t step = constant && *constant % bytes == 0 ? *constant / bytes
                                                    : kMaxShuffledStride + 1;
  int64_t last = width - 1;
  if (step == 0)
    return k.spread(loadAt(type, k.index(0)), width);
  if (step == -1)
    return b.CreateVectorReverse(loadAt(vector, k.index(-last * bytes)));
  Reg result = llvm::PoisonValue::get(vector);
  if (step < 0 || step > kMaxShuffledStride) {
    Variable chosen = k.makeVariable(vector);
    k.emitIf(
        b.CreateICmpEQ(strideBytes, k.index(bytes)),
        [&] { k.write(chosen, loadAt(vector, k.index(0))); },
        [&] {
          for (unsigned lane = 0; lane < width; ++lane)
            result = b.CreateInsertElement(
                result, loadAt(type, b.CreateMul(strideBytes, k.index(lane))),
                lane);
          k.write(chosen, result);
        });
    return k.read(chosen);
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
    result = b.CreateShuffleVector(
        result, loadAt(vector, k.index(from * bytes)), order);
  }
  return result;
}

void Access::storeStrided(Reg first, unsigned width, Reg value) const {
  auto &b = k.b;
  if (k.options.check) {
    storeChecked(k, op, first, strideBytes, width, value);
    return;
  }
  k.emitIf(
      b.CreateICmpEQ(strideBytes, k.index(bytes)),
      [&] { b.CreateAlignedStore(value, first, llvm::Align(1)); },
      [&] {
        for (unsigned lane = 0; lane < width; ++lane)
          b.CreateAlignedStore(
              b.CreateExtractElement(value, lane),
              b.CreatePtrAdd(first, b.CreateMul(strideBytes, k.index(lane))),
              llvm::Align(1));
      });
}

Reg Access::accessEachLane(const Point &point, unsigned width, Reg on,
                           Reg value) const {
  auto &b = k.b;
  b.CreateAlignedStore(value, k.laneSpace, llvm::Align(1));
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
  here[row.dim].base =
      b.CreateAdd(here[row.dim].base, b.CreateUDiv(lane, k.index(row.group)));
  if (row.group > 1)
    here[row.inner].base = b.CreateURem(lane, k.index(row.group));
  // In checked mode each block is in its buffer as soon as it is computed.
  Reg where =
      (k.options.check ? Lanes(k) : Lanes::outOfStep(k)).get(pointer, here);
  Reg slot = b.CreateGEP(type, k.laneSpace, lane);
  if (isa<tt::LoadOp>(op))
    b.CreateStore(loadOne(k, op, where), slot);
  else
    storeOne(k, op, where, b.CreateLoad(type, slot));
  k.write(left, b.CreateAnd(bits, b.CreateSub(bits, k.index(1))));
  b.CreateBr(head);
  b.SetInsertPoint(done);
  return b.CreateAlignedLoad(value->getType(), k.laneSpace, llvm::Align(1));
}

Reg Access::load(Lanes &lanes, const Point &point, Span span) const {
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
  if (span != Span::Edge && !on && isUniformLoad() &&
      !other->getType()->isVectorTy())
    return emitScalarLoad(k, op, getAddress(point), isInUse(span), other);
  // This may hold other loads, which must not be in the branch.
  if (!isLinear() && !k.options.check)
    lanes.get(pointer, point);
  other = k.spread(k.toMemory(other), width);
  Variable result = k.makeVariable(other->getType());
  k.emitIf(
      isInUse(span),
      [&] { k.write(result, loadVector(lanes, point, span, on, other)); },
      [&] { k.write(result, other); });
  return k.fromMemory(k.read(result), element);
}

Reg Access::loadVector(Lanes &lanes, const Point &point, Span span, Reg on,
                       Reg other) const {
  auto &b = k.b;
  unsigned width = lanes.width;
  if (!isLinear())
    return k.options.check ? accessEachLane(point, width, on, other)
                           : gather(k, lanes.get(pointer, point), on, other);

  Reg first = getAddress(point);
  Reg isFast = hasStride(point, width, span);
  if (on && !hasMaskedForm()) {
    Reg isSafe = isAllOn(k, on);
    if (isContiguous() && !k.options.check) {
      // Reading lanes that are off cannot fault in the page of one that is on.
      Reg inPage =
          b.CreateAnd(b.CreatePtrToInt(first, b.getInt64Ty()), kPageBytes - 1);
      isSafe = b.CreateOr(
          isSafe, b.CreateAnd(b.CreateIsNotNull(getBits(k, on)),
                              b.CreateICmpULE(inPage, k.index(kPageBytes -
                                                              width * bytes))));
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
        else if (Reg all = loadRepeated(first, width); on)
          k.write(result, b.CreateSelect(on, all, other));
        else
          k.write(result, all);
      },
      [&] {
        Lanes inside = lanes;
        k.write(result, hasPeriods()
                            ? gather(k, inside.get(pointer, point), on, other)
                            : accessEachLane(point, width, on, other));
      },
      /*isLikely=*/true);
  return k.read(result);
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
  k.emitIf(isInUse(span), [&] { storeVector(lanes, point, span, on, value); });
}

void Access::storeVector(Lanes &lanes, const Point &point, Span span, Reg on,
                         Reg value) const {
  unsigned width = lanes.width;
  if (!isLinear()) {
    if (k.options.check)
      accessEachLane(point, width, on, value);
    else
      scatter(k, lanes.get(pointer, point), on, value);
    return;
  }
  Reg first = getAddress(point);
  bool isMasked = on && hasMaskedForm();
  k.emitIf(
      k.b.CreateAnd(hasStride(point, width, span),
                    isAllOn(k, isMasked ? nullptr : on)),
      [&] {
        // Masked stores are slow on some processors even with every lane on.
        k.emitIf(
            isAllOn(k, isMasked ? on : nullptr),
            [&] { storeStrided(first, width, value); },
            [&] { k.b.CreateMaskedStore(value, first, llvm::Align(1), on); });
      },
      [&] {
        if (hasPeriods())
          scatter(k, lanes.get(pointer, point), on, value);
        else
          accessEachLane(point, width, on, value);
      },
      /*isLikely=*/true);
}

} // namespace graft::cpu
