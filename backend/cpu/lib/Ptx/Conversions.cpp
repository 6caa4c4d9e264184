//===- Conversions.cpp - PTX's cvt ----------------------------------------===//

#include "Ptx/Instruction.h"

namespace graft::cpu::ptx {

/// Limits `x` to what an integer of `width` bits holds, keeping its type.
static Lanes clamp(Lanes x, bool isSigned, unsigned width, bool toSigned) {
  unsigned valueBits = width - toSigned;
  if (valueBits < x.width() - isSigned)
    x = x.min(llvm::maskTrailingOnes<uint64_t>(valueBits), isSigned);
  if (isSigned && !toSigned)
    return x.max(0, true);
  if (isSigned && width < x.width())
    return x.max(llvm::maskTrailingZeros<uint64_t>(valueBits), true);
  return x;
}

static void translatePack(Instruction &in) {
  std::optional<unsigned> kind =
      in.takeOneOf({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  in.require(kind && in.take("sat") && in.take("s32"));
  unsigned width = 2 << kind.value_or(0) / 2;
  Lanes result = in.guard.integer(32, 0);
  if (width < 16) {
    in.require(in.take("b32"));
    result = in.read(3, 32);
  }
  for (unsigned index : {1, 2})
    result = result << width |
             clamp(in.read(index, 32), true, width, kind.value_or(0) % 2)
                 .field(0, width);
  in.write(result);
}

/// The random fraction for each element of `to`, lowest first. A pair takes a
/// half of `word` each. Four elements use each bit twice, once in reverse.
static SmallVector<Lanes> shareRandomBits(Lanes word, const DataType &to) {
  Lanes low = word.field(0, 16), high = word.field(16, 16);
  if (to.count == 2) {
    uint64_t unused = to.element == "f16" ? 19 : 16;
    return {low << unused, high << unused};
  }
  if (to.element == "e2m1") {
    low = word.field(16, 8) << 8 | word.field(0, 8);
    high = word.field(24, 8) << 8 | word.field(8, 8);
  }
  return {low << 16, low.call("brev"), high << 16, high.call("brev")};
}

/// Applies `.rni`, `.rzi`, `.rmi` or `.rpi`, and says whether there was one.
static bool roundToWhole(Instruction &in, MutableArrayRef<Lanes> values) {
  constexpr StringRef kFunctions[] = {"rint", "trunc", "floor", "ceil"};
  std::optional<unsigned> mode = in.takeOneOf({"rni", "rzi", "rmi", "rpi"});
  for (Lanes &x : values)
    x = mode ? x.call(kFunctions[*mode]) : x;
  return mode.has_value();
}

/// The floats that make up the result, lowest first.
static SmallVector<Lanes> readFloats(Instruction &in, const DataType &to,
                                     const DataType &from) {
  if (from.count == to.count)
    return unpackFloats(in.read(1, from, /*mayBeWider=*/true), from);
  in.require(from.element == "f32" && from.count == 1);
  DataType single = *DataType::parse("f32");
  SmallVector<Lanes> values =
      to.count == 4
          ? in.readVector(1, single, 4)
          : SmallVector<Lanes>{in.read(1, single), in.read(2, single)};
  std::reverse(values.begin(), values.end());
  values.truncate(to.count);
  return llvm::map_to_vector(values, [](Lanes x) { return x.asReal(); });
}

static void convertToInteger(Instruction &in, const DataType &to,
                             const DataType &from) {
  bool saturates = in.take("sat");
  if (to.count != 1 || from.count != 1)
    return in.refuse();
  if (!from.isFloat()) {
    Lanes x = in.read(1, from, /*mayBeWider=*/true);
    if (saturates)
      x = clamp(x, from.isSigned(), to.width, to.isSigned());
    return in.writeExtended(x.resize(to.width, from.isSigned()), to.isSigned());
  }
  Lanes x = readFloats(in, to, from)[0];
  if (from.element == "f32" && in.take("ftz"))
    x = flushSubnormal(x, from);
  in.require(roundToWhole(in, x));
  // The code generator's casts saturate, from 16 bits up.
  Type type = x.builder->getIntegerType(std::max(to.width, 16U));
  Lanes whole = to.isSigned() ? x.convert<arith::FPToSIOp>(type)
                              : x.convert<arith::FPToUIOp>(type);
  whole = clamp(whole, to.isSigned(), to.width, to.isSigned()).resize(to.width);
  bool isWide = to.width == 64 || from.width == 64;
  in.writeExtended(x.isNaN().choose(uint64_t(isWide) << (to.width - 1), whole),
                   to.isSigned());
}

static void convertToFloat(Instruction &in, const DataType &to,
                           const DataType &from) {
  Narrowing narrowing;
  narrowing.isFinite =
      to.element != "f32" && to.element != "f64" && in.take("satfinite");
  std::optional<RoundingMode> mode = in.takeRounding();
  if (!mode && to.element == "tf32" && in.take("rna"))
    mode = RoundingMode::NearestAway;
  if (!mode && to.count > 1 && to.width < 32 && in.take("rs")) {
    mode = RoundingMode::Stochastic;
    narrowing.random = shareRandomBits(in.read(to.count == 2 ? 3 : 2, 32), to);
  }
  narrowing.mode = mode.value_or(RoundingMode::Nearest);
  in.require(mode || (from.isFloat() && to.width >= from.width));

  SmallVector<Lanes> values;
  if (from.isFloat()) {
    values = readFloats(in, to, from);
  } else {
    if (to.count != 1 || from.count != 1 || to.element == "tf32")
      return in.refuse();
    Lanes x = in.read(1, from, /*mayBeWider=*/true);
    values = {to.width < 32
                  ? roundToOdd(x, from.isSigned())
                  : roundToReal(x, from.isSigned(), to.width, narrowing.mode)};
  }
  bool flushes = in.take("ftz"), saturates = in.take("sat");
  bool rectifies = in.take("relu");
  if (flushes && from.element == "f32")
    for (Lanes &x : values)
      x = flushSubnormal(x, from);
  if (from.element == to.element)
    roundToWhole(in, values);
  for (Lanes &x : values) {
    if (flushes && to.element == "f32")
      x = flushSubnormal(x, to);
    x = saturates ? saturate(x) : rectifies ? rectify(x) : x;
  }
  in.writeExtended(packFloats(values, to, narrowing), /*isSigned=*/false);
}

bool translateConversion(Instruction &in) {
  if (in.opcode != "cvt")
    return false;
  if (in.take("pack")) {
    translatePack(in);
    return true;
  }
  DataType to = in.takeType(), from = in.takeType();
  if (!from.isFloat() && !from.isNumericInteger())
    in.refuse();
  else if (to.isFloat())
    convertToFloat(in, to, from);
  else if (to.isNumericInteger())
    convertToInteger(in, to, from);
  else
    in.refuse();
  return true;
}

} // namespace graft::cpu::ptx
