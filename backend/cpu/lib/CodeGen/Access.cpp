//===- Access.cpp - Loads and stores --------------------------------------===//

#include "CodeGen/Access.h"

#include "CodeGen/Gather.h"
#include "llvm/Analysis/VectorUtils.h"

namespace graft::cpu {

/// Up to this many elements apart, whole vectors are loaded and shuffled.
constexpr int64_t kMaxShuffledStride = 4;

static llvm::Type *getVectorType(llvm::Type *type, unsigned width) {
  return width == 1 ? type : llvm::FixedVectorType::get(type, width);
}

static Reg loadOne(Kernel &k, Operation *op, Reg pointer) {
  auto &b = k.b;
  return b.CreateAlignedLoad(getMemoryType(b, getPointee(op)), pointer,
                             llvm::Align(1),
                             cast<tt::LoadOp>(op).getIsVolatile());
}

Reg emitScalarLoad(Kernel &k, Operation *op, Reg pointer, Reg mask, Reg other) {
  auto &b = k.b;
  Type element = getPointee(op);
  if (!mask)
    return fromMemory(b, loadOne(k, op, pointer), element);
  llvm::Type *type = getMemoryType(b, element);
  Variable result = b.makeVariable(type);
  b.write(result,
          other ? toMemory(b, other) : llvm::Constant::getNullValue(type));
  b.emitIf(mask, [&] { b.write(result, loadOne(k, op, pointer)); });
  return fromMemory(b, b.read(result), element);
}

void emitScalarStore(Kernel &k, Reg pointer, Reg mask, Reg value) {
  auto &b = k.b;
  b.emitIf(mask ? mask : b.getTrue(), [&] {
    b.CreateAlignedStore(toMemory(b, value), pointer, llvm::Align(1));
  });
}

Access::Access(const Frame &frame, const AccessPattern &pattern)
    : AccessPattern(pattern), frame(frame), k(frame.k),
      type(getMemoryType(k.b, getPointee(op))) {}

void Access::start(IndexEvaluator &indices, const Point &point) {
  if (!stride)
    return;
  startAddress =
      k.b.CreateIntToPtr(indices.evaluate(address.expr), k.b.getPtrTy());
  startPosition = point[row.dim].base;
  strideBytes = row.group > 1 ? k.b.index(bytes) : indices.evaluate(*stride);
}

Reg Access::measure(RunFinder &runs) {
  // Lanes that share one computed address must lie in one period.
  int64_t step = frame.step;
  run = runs.getRun(address.expr, address.conditions, tracked,
                    repeat > 1 ? std::min(repeat, step) : step);
  return run;
}

Reg Access::measureSteady(RunFinder &runs) {
  auto &b = k.b;
  Reg length = b.index(INT64_MAX);
  truths.clear();
  for (const Bound &bound : bounds) {
    auto [whileTrue, whileFalse] = runs.getRuns(bound);
    truths.push_back(b.CreateIsNotNeg(runs.evaluate(bound.expr)));
    length =
        b.min(length, b.CreateSelect(truths.back(), whileTrue, whileFalse));
  }
  if (!isLinear())
    return length;
  measure(runs);
  return b.CreateSelect(isInUse(Stretch::Steady), b.min(length, run), length);
}

Reg Access::isInUse(Stretch stretch) const {
  return stretch == Stretch::Steady && !truths.empty() ? k.b.CreateAnd(truths)
                                                       : k.b.getTrue();
}

void Access::assume(LaneEvaluator &lanes, const Point &point,
                    Stretch stretch) const {
  auto set = [&](const View &view, bool truth) {
    lanes.set(view.value, lanes.locate(view, point), k.b.getInt1(truth));
  };
  if (stretch == Stretch::Unmasked)
    for (const Bound &bound : bounds)
      set(bound.comparison, true);
  if (stretch == Stretch::Steady)
    for (auto [bound, truth] : llvm::zip(bounds, truths))
      lanes.set(bound.comparison.value, lanes.locate(bound.comparison, point),
                truth);
  if (stretch == Stretch::MaskedOff && !bounds.empty())
    set(mask, false);
  if (stretch == Stretch::MaskedOff && bounds.size() == 1)
    set(bounds.front().comparison, false);
}

/// A vector, or null if every lane is on.
Reg Access::getMask(LaneEvaluator &lanes, const Point &point,
                    Stretch stretch) const {
  auto &b = k.b;
  if (!mask.value)
    return lanes.active;
  if (stretch != Stretch::Unmasked && stretch != Stretch::Steady) {
    Reg on = lanes.get(mask, point);
    if (on == b.getTrue())
      return lanes.active;
    on = b.spread(on, lanes.width);
    return lanes.active ? b.CreateAnd(on, lanes.active) : on;
  }
  Reg all = nullptr;
  for (const View &view : otherParts) {
    Reg part = b.spread(lanes.get(view, point), lanes.width);
    all = all ? b.CreateAnd(all, part) : part;
  }
  return all;
}

Reg Access::getAddress(const Point &point) const {
  auto &b = k.b;
  if (!tracked.empty())
    return b.CreateIntToPtr(IndexEvaluator(frame, point).evaluate(address.expr),
                            b.getPtrTy());
  Reg lanes = b.CreateMul(b.CreateSub(point[row.dim].base, startPosition),
                          b.index(row.group));
  return b.CreatePtrAdd(startAddress, b.CreateMul(lanes, strideBytes));
}

Reg Access::hasStride(const Point &point, unsigned width,
                      Stretch stretch) const {
  auto &b = k.b;
  if (stretch != Stretch::Edge)
    return b.getTrue();
  Reg distance = b.CreateSub(point[row.dim].base, startPosition);
  return b.CreateICmpSGE(b.CreateSub(run, distance),
                         b.index(width / row.group));
}

bool Access::hasMaskedForm() const {
  return isContiguous() && bytes >= k.machine.minMaskedBytes;
}

Reg Access::loadRepeated(Reg first, unsigned width) const {
  if (repeat == 1)
    return loadStrided(first, width);
  if (repeat >= width)
    return k.b.spread(loadOne(k, op, first), width);
  return k.b.CreateShuffleVector(
      loadStrided(first, width / repeat),
      llvm::createReplicatedMask(repeat, width / repeat));
}

Reg Access::loadStrided(Reg first, unsigned width) const {
  auto &b = k.b;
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
    return b.spread(loadAt(type, b.index(0)), width);
  if (step == -1)
    return b.CreateVectorReverse(loadAt(vector, b.index(-last * bytes)));
  Reg result = llvm::PoisonValue::get(vector);
  if (step < 0 || step > kMaxShuffledStride) {
    Variable chosen = b.makeVariable(vector);
    b.emitIf(
        b.CreateICmpEQ(strideBytes, b.index(bytes)),
        [&] { b.write(chosen, loadAt(vector, b.index(0))); },
        [&] {
          for (unsigned lane = 0; lane < width; ++lane)
            result = b.CreateInsertElement(
                result, loadAt(type, b.CreateMul(strideBytes, b.index(lane))),
                lane);
          b.write(chosen, result);
        });
    return b.read(chosen);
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
        result, loadAt(vector, b.index(from * bytes)), order);
  }
  return result;
}

void Access::storeStrided(Reg first, unsigned width, Reg value) const {
  auto &b = k.b;
  b.emitIf(
      b.CreateICmpEQ(strideBytes, b.index(bytes)),
      [&] { b.CreateAlignedStore(value, first, llvm::Align(1)); },
      [&] {
        for (unsigned lane = 0; lane < width; ++lane)
          b.CreateAlignedStore(
              b.CreateExtractElement(value, lane),
              b.CreatePtrAdd(first, b.CreateMul(strideBytes, b.index(lane))),
              llvm::Align(1));
      });
}

/// The `idle` of `loadWhere` in a `Partial` stretch. Most segments and rows
/// have their first lane on, and then its line is needed anyway.
Reg Access::getIdle(const LaneEvaluator &lanes, Reg on) const {
  if (on == lanes.active)
    return lanes.width * bytes > k.machine.vectorBytes ? startAddress : nullptr;
  return lanes.active ? k.b.getSpareSpace() : startAddress;
}

/// A flag for whether masked loads and stores suit the stride at run time.
Reg Access::isDense() const {
  return bytes < k.machine.minMaskedBytes
             ? k.b.getFalse()
             : k.b.CreateICmpEQ(strideBytes, k.b.index(bytes));
}

Reg Access::loadPartial(Reg first, unsigned width, Reg on, Reg other,
                        Reg idle) const {
  auto &b = k.b;
  Variable result = b.makeVariable(other->getType());
  auto loadMasked = [&] {
    b.write(result, loadWhere(b, k.machine, first, on, other, idle));
  };
  auto loadWhole = [&] {
    b.write(result, b.CreateSelect(on, loadStrided(first, width), other));
  };
  auto loadEach = [&] {
    b.write(result, gatherStrided(k, first, strideBytes, on, other));
  };
  Reg isSafe = b.getFalse();
  if (std::optional<int64_t> step = stride->getConstant();
      step && *step >= -bytes && *step <= kMaxShuffledStride * bytes) {
    int64_t reach = *step * (width - 1);
    isSafe = canReadWhole(
        b, b.CreatePtrAdd(first, b.index(std::min<int64_t>(reach, 0))),
        std::abs(reach) + bytes, on);
  }
  b.emitIf(isDense(), loadMasked,
           [&] { b.emitIf(isSafe, loadWhole, loadEach, /*isLikely=*/true); });
  return b.read(result);
}

void Access::storePartial(Reg first, Reg on, Reg value, Reg idle) const {
  auto &b = k.b;
  auto storeEach = [&] {
    b.CreateAlignedStore(value, b.getLaneSpace(), llvm::Align(1));
    forEachBit(b, b.CreateZExt(getBits(b, on), b.getInt64Ty()), [&](Reg lane) {
      b.CreateAlignedStore(
          b.CreateLoad(type, b.CreateGEP(type, b.getLaneSpace(), lane)),
          b.CreatePtrAdd(first, b.CreateMul(lane, strideBytes)),
          llvm::Align(1));
    });
  };
  b.emitIf(
      isDense(), [&] { storeWhere(b, k.machine, first, on, value, idle); },
      [&] {
        b.emitIf(
            isContiguous() ? isAllOn(b, on) : b.getFalse(),
            [&] { b.CreateAlignedStore(value, first, llvm::Align(1)); },
            storeEach);
      });
}

Reg Access::accessEachLane(const Point &point, unsigned width, Reg on,
                           Reg value) const {
  auto &b = k.b;
  b.CreateAlignedStore(value, b.getLaneSpace(), llvm::Align(1));
  Reg bits = on ? b.CreateZExt(getBits(b, on), b.getInt64Ty())
                : b.getInt(APInt::getLowBitsSet(64, width));
  forEachBit(b, bits, [&](Reg lane) {
    Point here = getFirstLane(point);
    here[row.dim].base =
        b.CreateAdd(here[row.dim].base, b.CreateUDiv(lane, b.index(row.group)));
    if (row.group > 1)
      here[row.inner].base = b.CreateURem(lane, b.index(row.group));
    Reg where = LaneEvaluator::outOfStep(k).get(pointer, here);
    Reg slot = b.CreateGEP(type, b.getLaneSpace(), lane);
    if (isa<tt::LoadOp>(op))
      b.CreateStore(loadOne(k, op, where), slot);
    else
      b.CreateAlignedStore(b.CreateLoad(type, slot), where, llvm::Align(1));
  });
  return b.CreateAlignedLoad(value->getType(), b.getLaneSpace(),
                             llvm::Align(1));
}

Reg Access::load(LaneEvaluator &lanes, const Point &point,
                 Stretch stretch) const {
  auto &b = k.b;
  Type element = getPointee(op);
  Value fill = cast<tt::LoadOp>(op).getOther();
  Reg other = fill ? lanes.get({fill, pointer.dims}, point)
                   : llvm::Constant::getNullValue(getRegisterType(b, element));
  if (stretch == Stretch::MaskedOff && !bounds.empty())
    return other;
  unsigned width = lanes.width;
  Reg on = getMask(lanes, point, stretch);
  if (width == 1)
    return emitScalarLoad(k, op, lanes.get(pointer, point), on, other);
  if (isUniformLoad() && !other->getType()->isVectorTy()) {
    if ((stretch == Stretch::Unmasked || stretch == Stretch::Steady ||
         stretch == Stretch::MaskedOff) &&
        !on)
      return emitScalarLoad(k, op, getAddress(point), isInUse(stretch), other);
    if (stretch == Stretch::Partial) {
      Reg isOn = mask.value ? lanes.get(mask, point) : b.getTrue();
      if (!isOn->getType()->isVectorTy())
        return emitScalarLoad(k, op, getAddress(point), isOn, other);
    }
  }
  // The pointer may be computed from other loads, which must be emitted before
  // the branch.
  if (!isLinear())
    lanes.get(pointer, point);
  other = b.spread(toMemory(b, other), width);
  Variable result = b.makeVariable(other->getType());
  b.emitIf(
      isInUse(stretch),
      [&] { b.write(result, loadVector(lanes, point, stretch, on, other)); },
      [&] { b.write(result, other); });
  return fromMemory(b, b.read(result), element);
}

Reg Access::loadVector(LaneEvaluator &lanes, const Point &point,
                       Stretch stretch, Reg on, Reg other) const {
  auto &b = k.b;
  unsigned width = lanes.width;
  if (!isLinear() || stretch == Stretch::Scattered)
    return gather(k, lanes.get(pointer, point), on, other);

  if (stretch == Stretch::Wrapped)
    return gatherEach(k, lanes.get(pointer, point), on, other);
  Reg first = getAddress(point);
  if (stretch == Stretch::Partial && on)
    return loadPartial(first, width, on, other, getIdle(lanes, on));
  Reg isFast = hasStride(point, width, stretch);
  if (on && !hasMaskedForm())
    isFast = b.CreateAnd(isFast, isContiguous()
                                     ? canReadWhole(b, first, width * bytes, on)
                                     : isAllOn(b, on));
  Variable result = b.makeVariable(other->getType());
  b.emitIf(
      isFast,
      [&] {
        if (on && hasMaskedForm())
          b.write(result,
                  loadWhere(b, k.machine, first, on, other, b.getSpareSpace()));
        else if (Reg all = loadRepeated(first, width); on)
          b.write(result, b.CreateSelect(on, all, other));
        else
          b.write(result, all);
      },
      [&] {
        LaneEvaluator inside = lanes;
        b.write(result, hasPeriods()
                            ? gather(k, inside.get(pointer, point), on, other)
                            : accessEachLane(point, width, on, other));
      },
      /*isLikely=*/true);
  return b.read(result);
}

void Access::store(LaneEvaluator &lanes, const Point &point, Stretch stretch,
                   Reg value) const {
  auto &b = k.b;
  if (stretch == Stretch::MaskedOff && !bounds.empty())
    return;
  unsigned width = lanes.width;
  Reg on = getMask(lanes, point, stretch);
  if (width == 1) {
    emitScalarStore(k, lanes.get(pointer, point), on, value);
    return;
  }
  value = b.spread(toMemory(b, value), width);
  b.emitIf(isInUse(stretch),
           [&] { storeVector(lanes, point, stretch, on, value); });
}

void Access::storeVector(LaneEvaluator &lanes, const Point &point,
                         Stretch stretch, Reg on, Reg value) const {
  auto &b = k.b;
  unsigned width = lanes.width;
  if (!isLinear() || stretch == Stretch::Scattered) {
    scatter(k, lanes.get(pointer, point), on, value);
    return;
  }
  if (stretch == Stretch::Wrapped) {
    accessEachLane(point, width, on, value);
    return;
  }
  Reg first = getAddress(point);
  if (stretch == Stretch::Partial && on)
    return storePartial(first, on, value, getIdle(lanes, on));
  bool isMasked = on && hasMaskedForm();
  b.emitIf(
      b.CreateAnd(hasStride(point, width, stretch),
                  isAllOn(b, isMasked ? nullptr : on)),
      [&] {
        if (isMasked)
          storeWhere(b, k.machine, first, on, value, b.getSpareSpace());
        else
          storeStrided(first, width, value);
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
