//===- Bits.cpp - PTX's moves, logic, shifts and bit fields ---------------===//

#include "Ptx/Instruction.h"

#include "llvm/ADT/StringSwitch.h"

namespace graft::cpu::ptx {

/// An integer like `model` whose lowest `count` bits are set.
static Lanes getOnes(Lanes model, Lanes count) {
  return ~(model.like(~uint64_t(0)) << count);
}

/// The lowest `count` bits of `x`, extended.
static Lanes extend(Lanes x, Lanes count, bool isSigned) {
  Lanes spare = count.like(x.width()) - count.min(x.width());
  return (x << spare).shiftRight(spare, isSigned);
}

/// A count of bits, which `.wrap` takes modulo 32 and `.clamp` limits to 32.
static Lanes readCount(Instruction &in, unsigned index, bool wraps) {
  return wraps ? in.read(index, 32) & 31 : in.read(index, 32).min(32);
}

static bool takeWrapping(Instruction &in) {
  std::optional<unsigned> mode = in.takeOneOf({"clamp", "wrap"});
  in.require(mode.has_value());
  return mode == 1;
}

static void translateMove(Instruction &in) {
  in.write(in.read(1, in.takeType()));
}

static void translateLogic(Instruction &in) {
  DataType type = in.takeType();
  in.require(!type.isFloat() && type.count == 1);
  Lanes x = in.read(1, type);
  if (in.opcode == "not")
    return in.write(~x);
  if (in.opcode == "cnot")
    return in.write((x == 0).resize(x.width()));
  Lanes y = in.read(2, type);
  in.write(in.opcode == "and" ? x & y : in.opcode == "or" ? x | y : x ^ y);
}

static void translateTable(Instruction &in) {
  std::optional<unsigned> joins = in.takeOneOf({"and", "or"});
  in.require(in.take("b32"));
  Lanes table = in.read(4, 32);
  SmallVector<Lanes> rows;
  for (unsigned row = 0; row < 8; ++row)
    rows.push_back(table.like(0) - table.field(row, 1));
  // The last operand chooses between neighbouring rows.
  for (unsigned index = 3; index > 0; --index) {
    Lanes x = in.read(index, 32);
    for (size_t row = 0; row < rows.size() / 2; ++row)
      rows[row] = (x & rows[2 * row + 1]) | (~x & rows[2 * row]);
    rows.truncate(rows.size() / 2);
  }
  if (!joins)
    return in.write(rows[0]);
  Lanes isSet = rows[0] != 0, other = in.read(5, 1);
  in.writePair(rows[0], joins == 0 ? isSet & other : isSet | other);
}

static void translateShift(Instruction &in) {
  DataType type = in.takeInteger();
  Lanes x = in.read(1, type), amount = in.read(2, 32);
  in.write(in.opcode == "shl" ? x << amount
                              : x.shiftRight(amount, type.isSigned()));
}

static void translateFunnel(Instruction &in) {
  std::optional<unsigned> isLeft = in.takeOneOf({"r", "l"});
  in.require(isLeft && in.take("b32"));
  Lanes low = in.read(1, 32), high = in.read(2, 32);
  Lanes amount = readCount(in, 3, takeWrapping(in));
  Lanes rest = amount.like(32) - amount;
  in.write(isLeft == 1 ? high << amount | low >> rest
                       : low >> amount | high << rest);
}

static void translatePermute(Instruction &in) {
  // What each mode selects, for the values 3 to 0 of the two lowest bits.
  constexpr uint64_t kModes[] = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670,
                                 0x3333'2222'1111'0000, 0x3333'3222'3211'3210,
                                 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  in.require(in.take("b32"));
  Lanes low = in.read(1, 32), high = in.read(2, 32), selectors = in.read(3, 32);
  if (std::optional<unsigned> mode =
          in.takeOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}))
    selectors =
        (low.integer(64, kModes[*mode]) >> (selectors & 3) * 16).resize(32);
  Lanes result = low.like(0);
  for (uint64_t i = 0; i < 4; ++i) {
    Lanes selector = selectors >> 4 * i;
    Lanes byte = ((selector & 4) != 0).choose(high, low) >> (selector & 3) * 8;
    Lanes sign = (byte << 24).shiftRight(31, /*isSigned=*/true);
    result = result | (((selector & 8) != 0).choose(sign, byte) & 0xff)
                          << 8 * i;
  }
  in.write(result);
}

static void translateExtract(Instruction &in) {
  DataType type = in.takeInteger();
  in.require(type.isNumericInteger() && type.width >= 32);
  Lanes x = in.read(1, type).shiftRight(in.read(2, 32) & 0xff, type.isSigned());
  in.write(extend(x, in.read(3, 32) & 0xff, type.isSigned()));
}

static void translateInsert(Instruction &in) {
  DataType type = in.takeInteger();
  Lanes part = in.read(1, type), whole = in.read(2, type);
  Lanes first = in.read(3, 32) & 0xff;
  Lanes mask = getOnes(whole, in.read(4, 32) & 0xff) << first;
  in.write((whole & ~mask) | (part << first & mask));
}

static void translateExtend(Instruction &in) {
  DataType type = in.takeInteger();
  in.require(type.isNumericInteger() && type.width == 32);
  in.write(extend(in.read(1, type), readCount(in, 2, takeWrapping(in)),
                  type.isSigned()));
}

static void translateMask(Instruction &in) {
  in.require(in.take("b32"));
  bool wraps = takeWrapping(in);
  Lanes first = readCount(in, 1, wraps);
  in.write(getOnes(first, readCount(in, 2, wraps)) << first);
}

static void translateCount(Instruction &in) {
  DataType type = in.takeInteger();
  in.require(type.width >= 32);
  Lanes x = in.read(1, type);
  if (in.opcode == "brev")
    return in.write(x.call("brev"));
  if (in.opcode != "bfind")
    return in.write(x.call(in.opcode).resize(32));
  if (type.isSigned())
    x = x.isNegative().choose(~x, x);
  Lanes zeros = x.call("clz").resize(32);
  Lanes found =
      in.take("shiftamt") ? zeros : zeros.like(type.width - 1) - zeros;
  in.write((x == 0).choose(~uint64_t(0), found));
}

bool translateBits(Instruction &in) {
  auto *handler =
      llvm::StringSwitch<void (*)(Instruction &)>(in.opcode)
          .Case("mov", translateMove)
          .Cases({"and", "or", "xor", "not", "cnot"}, translateLogic)
          .Case("lop3", translateTable)
          .Cases({"shl", "shr"}, translateShift)
          .Case("shf", translateFunnel)
          .Case("prmt", translatePermute)
          .Case("bfe", translateExtract)
          .Case("bfi", translateInsert)
          .Case("szext", translateExtend)
          .Case("bmsk", translateMask)
          .Cases({"popc", "clz", "brev", "bfind"}, translateCount)
          .Default(nullptr);
  if (handler)
    handler(in);
  return handler;
}

} // namespace graft::cpu::ptx
