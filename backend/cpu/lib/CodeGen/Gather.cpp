//===- Gather.cpp - Accesses through a vector of any addresses ------------===//
//
// Indices such as `i / 2`, `i ^ 1` and `min(i, n)` have no stride, but most of
// their vectors fall in one pattern. Testing for it costs far less than taking
// the vector apart.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Gather.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/VectorUtils.h"

namespace graft::cpu {

/// A pattern may span this many times the vector's length.
constexpr int64_t kMaxSpread = 2;
constexpr unsigned kMaxGuessDepth = 12;
/// No system has smaller pages.
constexpr int64_t kPageBytes = 4096;

/// AVX-512 has them, and with them gathers that beat single loads.
static bool hasMaskRegisters(const Machine &machine) {
  return machine.minMaskedBytes == 1;
}

static unsigned getWidth(Reg vector) {
  return cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

Reg getBits(CodeBuilder &b, Reg mask) {
  return b.CreateBitCast(mask, b.getIntNTy(getWidth(mask)));
}

Reg isAllOn(CodeBuilder &b, Reg mask) {
  return mask ? b.CreateIsNull(b.CreateNot(getBits(b, mask))) : b.getTrue();
}

void forEachBit(CodeBuilder &b, Reg bits, function_ref<void(Reg)> body) {
  Variable left = b.makeVariable(b.getInt64Ty());
  b.write(left, bits);
  b.emitIf(b.CreateIsNotNull(bits), [&] {
    b.emitUntil([&] {
      Reg rest = b.read(left);
      body(b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, rest, b.getTrue()));
      rest = b.CreateAnd(rest, b.CreateSub(rest, b.index(1)));
      b.write(left, rest);
      return b.CreateIsNull(rest);
    });
  });
}

Reg isInPageOf(CodeBuilder &b, Reg known, Reg first, int64_t bytes) {
  Reg page = b.CreateAnd(b.CreatePtrToInt(known, b.getInt64Ty()), -kPageBytes);
  return b.CreateICmpULE(
      b.CreateSub(b.CreatePtrToInt(first, b.getInt64Ty()), page),
      b.index(kPageBytes - bytes));
}

Reg canReadWhole(CodeBuilder &b, Reg first, int64_t bytes, Reg mask) {
  if (!mask)
    return b.getTrue();
  // Reading lanes that are off cannot fault in the page of one that is on.
  return b.CreateOr(isAllOn(b, mask),
                    b.CreateAnd(b.CreateIsNotNull(getBits(b, mask)),
                                isInPageOf(b, first, first, bytes)));
}

Pointers::Pointers(CodeBuilder &b, Reg pointers, int64_t elementBytes,
                   unsigned width)
    : b(b), elementBytes(elementBytes), width(width) {
  auto *sum = dyn_cast<llvm::GetElementPtrInst>(pointers);
  if (sum && !sum->getPointerOperandType()->isVectorTy() &&
      sum->getDataLayout().getTypeAllocSize(sum->getSourceElementType()) ==
          static_cast<uint64_t>(elementBytes)) {
    base = sum->getPointerOperand();
    offsets = b.spread(sum->getOperand(1), width);
    unit = sum->getSourceElementType();
  } else {
    pointers = b.spread(pointers, width);
    offsets = b.CreatePtrToInt(pointers, getTypeLike(b.getInt64Ty(), pointers));
  }
}

Reg Pointers::get(unsigned lane) const {
  Reg offset = b.CreateExtractElement(offsets, lane);
  return base ? b.CreateGEP(unit, base, offset)
              : b.CreateIntToPtr(offset, b.getPtrTy());
}

/// `value` with every scalar that is not a constant taken as zero.
static llvm::Constant *foldAtZero(Reg value, unsigned depth) {
  if (auto *constant = dyn_cast<llvm::Constant>(value))
    return constant;
  auto *instruction = dyn_cast<llvm::Instruction>(value);
  if (!value->getType()->isVectorTy())
    return llvm::Constant::getNullValue(value->getType());
  if (!instruction || depth == 0 || instruction->mayReadFromMemory())
    return nullptr;
  SmallVector<llvm::Constant *> operands;
  for (Reg operand : instruction->operands())
    if (!operands.emplace_back(foldAtZero(operand, depth - 1)))
      return nullptr;
  return llvm::ConstantFoldInstOperands(instruction, operands,
                                        instruction->getDataLayout());
}

SmallVector<int> Pointers::guessPattern() const {
  auto consecutive = llvm::to_vector(llvm::seq(static_cast<int>(width)));
  llvm::Constant *guess = foldAtZero(offsets, kMaxGuessDepth);
  SmallVector<int> pattern;
  std::optional<APInt> first;
  for (unsigned lane = 0; guess && lane < width; ++lane) {
    auto *offset = dyn_cast_if_present<llvm::ConstantInt>(
        guess->getAggregateElement(lane));
    if (!offset)
      return consecutive;
    first = first.value_or(offset->getValue());
    int64_t distance = (offset->getValue() - *first).getSExtValue() /
                       (base ? 1 : elementBytes);
    if (distance <= -kMaxSpread * width || distance >= kMaxSpread * width)
      return consecutive;
    pattern.push_back(static_cast<int>(distance));
  }
  return llvm::all_equal(pattern) ? consecutive : pattern;
}

Reg Pointers::follow(ArrayRef<int> pattern, Reg mask) const {
  Reg first = b.CreateExtractElement(offsets, uint64_t{0});
  auto *type = cast<llvm::IntegerType>(first->getType());
  auto distances = llvm::map_to_vector(pattern, [&](int distance) {
    return cast<llvm::Constant>(llvm::ConstantInt::getSigned(
        type, distance * (base ? 1 : elementBytes)));
  });
  Reg equal =
      b.CreateICmpEQ(b.CreateSub(offsets, llvm::ConstantVector::get(distances)),
                     b.spread(first, width));
  if (mask)
    equal = b.CreateOr(equal, b.CreateNot(mask));
  // Offsets that wrap around are not neighbours.
  APInt limit =
      APInt::getSignedMaxValue(type->getBitWidth()) - kMaxSpread * width;
  return b.CreateAnd({isAllOn(b, equal),
                      b.CreateICmpSLT(first, b.getInt(limit)),
                      b.CreateICmpSGT(first, b.getInt(-limit))});
}

/// Lanes that are off point to spare memory, so that none needs a branch.
static Pointers divert(CodeBuilder &b, Reg pointers, Reg mask, int64_t bytes,
                       unsigned width) {
  if (mask)
    pointers = b.CreateSelect(mask, b.spread(pointers, width),
                              b.spread(b.getSpareSpace(), width));
  return {b, pointers, bytes, width};
}

static int64_t getBytes(Reg vector) {
  llvm::Type *type = vector->getType()->getScalarType();
  return type->isPointerTy() ? 8 : type->getScalarSizeInBits() / 8;
}

/// The processor gathers nothing narrower than 32 bits. So each lane reads the
/// word that begins or that ends with its element, whichever stays in the page.
static Reg gatherNarrow(CodeBuilder &b, Reg bases, Reg offsets, Reg mask,
                        Reg other) {
  int64_t spare = 4 - getBytes(other);
  llvm::Type *words = offsets->getType();
  auto word = [&](int64_t n) { return llvm::ConstantInt::getSigned(words, n); };
  Reg low = b.CreatePtrToInt(bases, getTypeLike(b.getInt32Ty(), bases));
  low = b.CreateAdd(b.spread(low, getWidth(other)), offsets);
  Reg isLate = b.CreateIsNotNull(b.CreateAnd(low, kPageBytes / 2));
  offsets = b.CreateSelect(isLate, b.CreateSub(offsets, word(spare)), offsets);
  Reg found = b.CreateMaskedGather(words, b.CreatePtrAdd(bases, offsets),
                                   llvm::Align(1), mask, word(0));
  found = b.CreateTrunc(
      b.CreateSelect(isLate, b.CreateLShr(found, 8 * spare), found),
      other->getType());
  return mask ? b.CreateSelect(mask, found, other) : found;
}

static bool usesGathers(const Kernel &k, Reg like) {
  return hasMaskRegisters(k.machine) && getWidth(like) >= 8 &&
         !k.options.general;
}

/// `bases` is one pointer or a vector of them, and `offsets` has 32 bits.
static Reg gatherAtOnce(CodeBuilder &b, Reg bases, Reg offsets, Reg mask,
                        Reg other) {
  if (getBytes(other) < 4)
    return gatherNarrow(b, bases, offsets, mask, other);
  return b.CreateMaskedGather(other->getType(), b.CreatePtrAdd(bases, offsets),
                              llvm::Align(1), mask, other);
}

static Reg gatherAnyLanes(Kernel &k, Reg first, Reg stride, Reg mask,
                          Reg other) {
  constexpr int64_t kMaxStride = INT32_MAX / (2 * kMaxWidth);
  auto &b = k.b;
  llvm::Type *type = other->getType()->getScalarType();
  Variable result = b.makeVariable(other->getType());
  auto loadAtOnce = [&] {
    Reg offsets = b.CreateMul(
        b.CreateStepVector(getTypeLike(b.getInt32Ty(), other)),
        b.spread(b.CreateTrunc(stride, b.getInt32Ty()), getWidth(other)));
    b.write(result, gatherAtOnce(b, first, offsets, mask, other));
  };
  auto loadEach = [&] {
    Reg lanes = b.getLaneSpace();
    b.CreateAlignedStore(other, lanes, llvm::Align(1));
    forEachBit(b, b.CreateZExt(getBits(b, mask), b.getInt64Ty()), [&](Reg i) {
      Reg from = b.CreatePtrAdd(first, b.CreateMul(i, stride));
      b.CreateStore(b.CreateAlignedLoad(type, from, llvm::Align(1)),
                    b.CreateGEP(type, lanes, i));
    });
    b.write(result,
            b.CreateAlignedLoad(other->getType(), lanes, llvm::Align(1)));
  };
  Reg fits = b.CreateICmpULE(b.CreateAdd(stride, b.index(kMaxStride)),
                             b.index(2 * kMaxStride));
  b.emitIf(usesGathers(k, other) ? fits : b.getFalse(), loadAtOnce, loadEach,
           /*isLikely=*/true);
  return b.read(result);
}

Reg gatherStrided(Kernel &k, Reg first, Reg stride, Reg mask, Reg other) {
  auto &b = k.b;
  unsigned width = getWidth(other);
  if (k.isLong || stride == b.index(getBytes(other)))
    return gatherAnyLanes(k, first, stride, mask, other);
  // Most masks end a segment, and single loads beat a gather of all its lanes.
  Variable result = b.makeVariable(other->getType());
  Reg bits = b.CreateZExt(getBits(b, mask), b.getInt64Ty());
  auto loadFirst = [&](unsigned count) {
    Reg values = other;
    for (unsigned lane = 0; lane < count; ++lane) {
      Reg offset = b.CreateMul(stride, b.index(lane));
      if (count < width)
        offset = b.CreateSelect(b.CreateIsNull(b.CreateAnd(bits, 1U << lane)),
                                b.index(0), offset);
      Reg value =
          b.CreateAlignedLoad(other->getType()->getScalarType(),
                              b.CreatePtrAdd(first, offset), llvm::Align(1));
      values = b.CreateInsertElement(values, value, lane);
    }
    b.write(result, b.CreateSelect(mask, values, other));
  };
  unsigned few = std::min(width / 2, 8U);
  // The lanes that are off read the first, which must be on.
  Reg areFew =
      b.CreateICmpEQ(b.CreateAnd(bits, ~uint64_t{0} << few | 1), b.index(1));
  b.emitIf(
      isAllOn(b, mask), [&] { loadFirst(width); },
      [&] {
        b.emitIf(
            areFew, [&] { loadFirst(few); },
            [&] {
              b.write(result, gatherAnyLanes(k, first, stride, mask, other));
            });
      });
  return b.read(result);
}

Reg gatherEach(Kernel &k, Reg pointers, Reg mask, Reg other) {
  auto &b = k.b;
  unsigned width = getWidth(other);
  int64_t bytes = getBytes(other);
  if (usesGathers(k, other))
    return gatherAtOnce(
        b, b.spread(pointers, width),
        llvm::Constant::getNullValue(getTypeLike(b.getInt32Ty(), other)), mask,
        other);
  Pointers from = divert(b, pointers, mask, bytes, width);
  llvm::Type *type = other->getType()->getScalarType();
  Reg values = llvm::PoisonValue::get(other->getType());
  for (unsigned lane = 0; lane < width; ++lane)
    values = b.CreateInsertElement(
        values, b.CreateAlignedLoad(type, from.get(lane), llvm::Align(1)),
        lane);
  return mask ? b.CreateSelect(mask, values, other) : values;
}

Reg gather(Kernel &k, Reg pointers, Reg mask, Reg other) {
  auto &b = k.b;
  if (k.options.general)
    return gatherEach(k, pointers, mask, other);
  int64_t bytes = getBytes(other);
  Pointers all(b, pointers, bytes, getWidth(other));
  SmallVector<int> pattern = all.guessPattern();
  Reg follows = all.follow(pattern, mask);
  int least = *llvm::min_element(pattern);
  for (int &distance : pattern)
    distance -= least;
  int span = *llvm::max_element(pattern) + 1;
  Reg first = b.CreatePtrAdd(all.get(0), b.index(least * bytes));
  Variable result = b.makeVariable(other->getType());
  auto loadWindow = [&] {
    Reg window = b.CreateAlignedLoad(
        llvm::FixedVectorType::get(other->getType()->getScalarType(), span),
        first, llvm::Align(1));
    Reg values = b.CreateShuffleVector(window, pattern);
    b.write(result, mask ? b.CreateSelect(mask, values, other) : values);
  };
  b.emitIf(b.CreateAnd(follows, canReadWhole(b, first, span * bytes, mask)),
           loadWindow,
           [&] { b.write(result, gatherEach(k, pointers, mask, other)); });
  return b.read(result);
}

void scatter(Kernel &k, Reg pointers, Reg mask, Reg values) {
  auto &b = k.b;
  unsigned width = getWidth(values);
  int64_t bytes = getBytes(values);
  Pointers all(b, pointers, bytes, width);
  Reg masked = bytes >= k.machine.minMaskedBytes ? mask : nullptr;
  Reg areNeighbours = b.CreateAnd(
      all.follow(llvm::to_vector(llvm::seq(static_cast<int>(width))), masked),
      isAllOn(b, masked ? nullptr : mask));
  b.emitIf(
      k.options.general ? b.getFalse() : areNeighbours,
      [&] {
        storeWhere(b, k.machine, all.get(0), masked, values, b.getSpareSpace());
      },
      [&] {
        Pointers to = divert(b, pointers, mask, bytes, width);
        for (unsigned lane = 0; lane < width; ++lane)
          b.CreateAlignedStore(b.CreateExtractElement(values, lane),
                               to.get(lane), llvm::Align(1));
      });
}

/// Calls `body` for each register's worth of the lanes of `like`.
static void
forEachRegister(CodeBuilder &b, const Machine &machine, Reg first, Reg mask,
                Reg like, Reg idle,
                function_ref<void(Reg address, Reg on, Reg part)> body) {
  unsigned width = getWidth(like);
  int64_t bytes = getBytes(like);
  unsigned lanes = std::min<unsigned>(width, machine.vectorBytes / bytes);
  for (unsigned lane = 0; lane < width; lane += lanes) {
    Reg on = b.slice(mask, lane, lanes);
    Reg address = b.CreatePtrAdd(first, b.index(lane * bytes));
    if (idle && idle != address)
      address = b.CreateSelect(b.CreateIsNull(getBits(b, on)), idle, address);
    body(address, on, b.slice(like, lane, lanes));
  }
}

Reg loadWhere(CodeBuilder &b, const Machine &machine, Reg first, Reg mask,
              Reg other, Reg idle) {
  SmallVector<Reg> parts;
  forEachRegister(b, machine, first, mask, other, idle,
                  [&](Reg address, Reg on, Reg part) {
                    parts.push_back(b.CreateMaskedLoad(
                        part->getType(), address, llvm::Align(1), on, part));
                  });
  return parts.size() == 1 ? parts.front() : llvm::concatenateVectors(b, parts);
}

void storeWhere(CodeBuilder &b, const Machine &machine, Reg first, Reg mask,
                Reg values, Reg idle) {
  auto storeMasked = [&] {
    forEachRegister(b, machine, first, mask, values, idle,
                    [&](Reg address, Reg on, Reg part) {
                      b.CreateMaskedStore(part, address, llvm::Align(1), on);
                    });
  };
  // Before AVX-512, masked stores can be slow even with every lane on.
  b.emitIf(
      mask && hasMaskRegisters(machine) ? b.getFalse() : isAllOn(b, mask),
      [&] { b.CreateAlignedStore(values, first, llvm::Align(1)); },
      storeMasked);
}

} // namespace graft::cpu
