//===- Integers.cpp - PTX's integer arithmetic ----------------------------===//

#include "Ptx/Instruction.h"

#include "llvm/ADT/StringSwitch.h"

namespace graft::cpu::ptx {

/// Writes `x + y` or `x - y`, with `.sat`, `.cc` and the carry of `addc`.
static void writeSum(Instruction &in, const DataType &type, Lanes x, Lanes y,
                     bool subtracts = false) {
  auto combine = [&](Lanes a, Lanes b) { return subtracts ? a - b : a + b; };
  if (in.take("sat")) {
    in.require(type.element == "s32");
    Lanes wide = combine(x.resize(64, true), y.resize(64, true));
    return in.write(wide.min(INT32_MAX, true).max(INT32_MIN, true).resize(32));
  }
  Lanes partial = combine(x, y), sum = partial;
  if (in.opcode.ends_with("c"))
    sum = combine(partial, in.readCarry().resize(x.width()));
  if (in.take("cc"))
    in.writeCarry(subtracts ? partial > x | sum > partial
                            : partial < x | sum < partial);
  in.write(sum);
}

/// Writes what `combine` gives for each pair of elements.
static void writeEach(Instruction &in, const DataType &type,
                      function_ref<Lanes(Lanes, Lanes)> combine) {
  SmallVector<Lanes> results;
  for (auto [x, y] : llvm::zip(divide(in.read(1, type), type.count),
                               divide(in.read(2, type), type.count)))
    results.push_back(combine(x, y));
  in.write(concatenate(results));
}

static void translateSum(Instruction &in) {
  DataType type = in.takeType();
  in.require(type.isNumericInteger() && type.width >= 16);
  if (type.count > 1 && in.opcode == "add")
    return writeEach(in, type, [](Lanes x, Lanes y) { return x + y; });
  in.require(type.count == 1);
  writeSum(in, type, in.read(1, type), in.read(2, type),
           in.opcode.starts_with("sub"));
}

static void translateProduct(Instruction &in) {
  enum Part : unsigned { Low, High, Wide };
  std::optional<unsigned> part = in.takeOneOf({"lo", "hi", "wide"});
  DataType type = in.takeInteger();
  bool isSigned = type.isSigned(), isShort = in.opcode.ends_with("24");
  if (!part || !type.isNumericInteger() || (part == Wide && type.width == 64) ||
      (isShort && (part == Wide || type.width != 32)))
    return in.refuse();
  Lanes x = in.read(1, type), y = in.read(2, type), product;
  if (isShort) {
    auto widen = [&](Lanes z) {
      return (z << 8).shiftRight(8, isSigned).resize(64, isSigned);
    };
    product = (widen(x) * widen(y) >> (part == High ? 16 : 0)).resize(32);
  } else if (part == High) {
    product = x.call(isSigned ? "mulhi" : "umulhi", y);
  } else {
    unsigned width = part == Wide ? 2 * type.width : type.width;
    product = x.resize(width, isSigned) * y.resize(width, isSigned);
  }
  if (in.opcode.starts_with("mul"))
    return in.write(product);
  writeSum(in, type, product, in.read(3, product.width()));
}

/// PTX leaves the result for a divisor of zero open. This gives all ones.
static void translateDivision(Instruction &in) {
  DataType type = in.takeInteger();
  in.require(type.isNumericInteger());
  Lanes x = in.read(1, type), divisor = in.read(2, type);
  Lanes y = (divisor == 0).choose(1, divisor);
  Lanes result = in.opcode == "div"
                     ? (type.isSigned() ? x.apply<arith::DivSIOp>(y)
                                        : x.apply<arith::DivUIOp>(y))
                     : (type.isSigned() ? x.apply<arith::RemSIOp>(y)
                                        : x.apply<arith::RemUIOp>(y));
  in.write((divisor == 0).choose(~uint64_t(0), result));
}

static void translateSign(Instruction &in) {
  DataType type = in.takeInteger();
  in.require(type.isSigned());
  Lanes x = in.read(1, type), negated = x.like(0) - x;
  in.write(in.opcode == "neg" ? negated : x.isNegative().choose(negated, x));
}

static void translateExtreme(Instruction &in) {
  DataType type = in.takeType();
  in.require(type.isNumericInteger() && type.width >= 16);
  bool isSigned = type.isSigned(), rectifies = isSigned && in.take("relu");
  writeEach(in, type, [&](Lanes x, Lanes y) {
    Lanes result = in.opcode == "min" ? x.min(y, isSigned) : x.max(y, isSigned);
    return rectifies ? result.max(0, true) : result;
  });
}

static void translateDistance(Instruction &in) {
  DataType type = in.takeInteger();
  in.require(type.isNumericInteger());
  Lanes x = in.read(1, type), y = in.read(2, type);
  in.write(x.max(y, type.isSigned()) - x.min(y, type.isSigned()) +
           in.read(3, type));
}

static void translateDot(Instruction &in) {
  unsigned count = in.opcode == "dp4a" ? 4 : 2;
  std::optional<unsigned> half = count == 4 ? 0 : in.takeOneOf({"lo", "hi"});
  DataType left = in.takeInteger(), right = in.takeInteger();
  in.require(half && left.width == 32 && right.width == 32);
  SmallVector<Lanes> x = divide(in.read(1, 32), count);
  SmallVector<Lanes> y = divide(in.read(2, 32), 4);
  Lanes sum = in.read(3, 32);
  for (unsigned i = 0; i < count; ++i)
    sum = sum + x[i].resize(32, left.isSigned()) *
                    y[i + 2 * half.value_or(0)].resize(32, right.isSigned());
  in.write(sum);
}

bool translateInteger(Instruction &in) {
  auto *handler =
      llvm::StringSwitch<void (*)(Instruction &)>(in.opcode)
          .Cases({"add", "addc", "sub", "subc"}, translateSum)
          .Cases({"mul", "mad", "madc", "mul24", "mad24"}, translateProduct)
          .Cases({"div", "rem"}, translateDivision)
          .Cases({"abs", "neg"}, translateSign)
          .Cases({"min", "max"}, translateExtreme)
          .Case("sad", translateDistance)
          .Cases({"dp4a", "dp2a"}, translateDot)
          .Default(nullptr);
  if (!handler || in.isOnFloats())
    return false;
  handler(in);
  return true;
}

} // namespace graft::cpu::ptx
