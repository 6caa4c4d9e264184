//===- Floats.cpp - PTX's float arithmetic and approximate functions ------===//
//
// Arithmetic goes through libdevice's functions that name their rounding, since
// LLVM never fuses those. An approximate instruction gets the accurate
// function, which is within its bounds.
//
//===----------------------------------------------------------------------===//

#include "Ptx/Instruction.h"

#include "llvm/ADT/StringSwitch.h"

namespace graft::cpu::ptx {

using Order = arith::CmpFPredicate;
using Operands = ArrayRef<Lanes>;

static Lanes getMagnitude(Lanes x) {
  return x.bits().field(0, x.width() - 1).asReal();
}

static Lanes getSign(Lanes x) { return x.bits() ^ getMagnitude(x).bits(); }

/// `x * y + z` for halves, as an f64 that rounds to them as the exact sum does.
static Lanes fuseHalves(Lanes x, Lanes y, Lanes z) {
  auto add = [](Lanes a, Lanes b) { return a.call("dadd_rn", b); };
  auto subtract = [](Lanes a, Lanes b) { return a.call("dsub_rn", b); };
  Lanes product = x.toReal(64).call("dmul_rn", y.toReal(64));
  z = z.toReal(64);
  // Knuth's exact error of a sum. Where it is not 0, the last bit is made odd.
  Lanes sum = add(product, z), fromZ = subtract(sum, product);
  Lanes error =
      add(subtract(product, subtract(sum, fromZ)), subtract(z, fromZ));
  Lanes isShrunk = error.isNegative() ^ sum.isNegative();
  Lanes odd = (sum.bits() - isShrunk.resize(64)) | 1;
  return error.compare(Order::ONE, error.real(0)).choose(odd.asReal(), sum);
}

/// A GPU rounds a product to all 24 bits before it asks whether that is
/// subnormal. Twice the product has those bits.
static Lanes flushIfRoundedUp(Lanes result, Operands x,
                              function_ref<Lanes(Operands)> compute) {
  SmallVector<Lanes> doubled(x);
  for (size_t i = 0; i < x.size(); i += 2)
    doubled[i] = x[i].call("fadd_rn", x[i]);
  return getMagnitude(compute(doubled))
      .compare(Order::OLT, result.real(0x1p-125))
      .choose(getSign(result).asReal(), result);
}

namespace {
/// What the instructions on floats have in common.
class FloatInstruction {
public:
  explicit FloatInstruction(Instruction &in)
      : in(in), type(in.takeType()), flushes(in.take("ftz")) {}

  void translateArithmetic() {
    std::optional<RoundingMode> mode = in.takeRounding();
    bool isFused = in.opcode == "fma" || in.opcode == "mad";
    in.require(mode || !isFused);
    in.require(!isHalf() ||
               mode.value_or(RoundingMode::Nearest) == RoundingMode::Nearest);
    StringRef suffix = getSuffix(mode.value_or(RoundingMode::Nearest));
    SmallVector<DataType> types(isFused ? 3 : 2, type);
    // With a second type, all operands but the last are halves.
    if (in.hasType()) {
      DataType half = in.takeType();
      if (!half.isFloat() || half.getTotalWidth() != 16 || half.count != 1 ||
          type.element != "f32" || type.count != 1 || in.opcode == "mul")
        return in.refuse();
      std::fill(types.begin(), types.end() - 1, half);
    }
    bool saturates = in.take("sat"), rectifies = isFused && in.take("relu");
    auto compute = [&](Operands x) {
      return !isFused   ? x[0].call("f" + in.opcode + suffix, x[1])
             : isHalf() ? fuseHalves(x[0], x[1], x[2])
                        : x[0].call("fma" + suffix, x.drop_front());
    };
    writeEach(types, [&](Operands x) {
      Lanes result = compute(x);
      if (flushes && !isHalf() && (isFused || in.opcode == "mul"))
        result = flushIfRoundedUp(result, x, compute);
      return saturates   ? saturate(result)
             : rectifies ? rectify(result)
                         : result;
    });
  }

  /// `div`, `rcp` and `sqrt`, each of which may be exact or approximate.
  void translateDivision() {
    std::optional<RoundingMode> mode = in.takeRounding();
    bool isQuotient = in.opcode == "div";
    bool isApproximate = !mode && in.take("approx");
    in.require(!isHalf() && type.count == 1 &&
               (mode || isApproximate || (isQuotient && in.take("full"))));
    StringRef suffix = getSuffix(mode.value_or(RoundingMode::Nearest));
    writeEach(isQuotient ? 2 : 1, [&](Operands x) {
      Lanes result = x[0].call("f" + in.opcode + suffix, x.drop_front());
      if (!isQuotient || !isApproximate)
        return result;
      // The GPU multiplies by a reciprocal that it has flushed to zero.
      return getMagnitude(x[1])
          .compare(Order::OGT, x[1].real(0x1p126))
          .choose(x[0].call("fmul_rn", getSign(x[1]).asReal()), result);
    });
  }

  void translateFunction() {
    in.require(in.take("approx"));
    StringRef name = llvm::StringSwitch<StringRef>(in.opcode)
                         .Case("ex2", "exp2")
                         .Case("lg2", "log2")
                         .Default(in.opcode);
    writeEach(1, [&](Operands x) { return x[0].call(name); });
  }

  void translateSign() {
    writeEach(in.opcode == "copysign" ? 2 : 1, [&](Operands x) {
      if (in.opcode == "neg")
        return (x[0].bits() ^ getSign(x[0].real(-1))).asReal();
      if (in.opcode == "abs")
        return getMagnitude(x[0]);
      return (getSign(x[0]) | getMagnitude(x[1]).bits()).asReal();
    });
  }

  void translateExtreme() {
    bool keepsNaN = in.take("NaN"), mixesSigns = in.take("xorsign");
    bool dropsSigns = in.take("abs");
    writeEach(in.countOperands() > 3 ? 3 : 2, [&](Operands x) {
      Lanes result = dropsSigns ? getMagnitude(x[0]) : x[0];
      for (Lanes y : x.drop_front()) {
        y = dropsSigns ? getMagnitude(y) : y;
        Lanes either = in.opcode == "min" ? result.apply<arith::MinimumFOp>(y)
                                          : result.apply<arith::MaximumFOp>(y);
        result =
            keepsNaN
                ? either
                : result.isNaN().choose(y, y.isNaN().choose(result, either));
      }
      return mixesSigns
                 ? (result.bits() | (getSign(x[0]) ^ getSign(x[1]))).asReal()
                 : result;
    });
  }

  /// The product of four numbers of 4 bits with four of 8 bits.
  void translateQuadProduct() {
    DataType left = in.takeType(), right = in.takeType();
    if (in.opcode != "mul" || !in.take("rn") || !in.take("satfinite") ||
        type.element != "e4m3" || left.element != "e2m1" ||
        right.element != "e4m3" || left.count != 4 || right.count != 4)
      return in.refuse();
    narrowing.isFinite = true;
    writeEach({left, right},
              [](Operands x) { return x[0].call("fmul_rn", x[1]); });
  }

  const DataType &getType() const { return type; }

private:
  bool isHalf() const { return type.width == 16; }

  void writeEach(unsigned count, function_ref<Lanes(Operands)> compute) {
    writeEach(SmallVector<DataType>(count, type), compute);
  }

  void writeEach(ArrayRef<DataType> types,
                 function_ref<Lanes(Operands)> compute) {
    SmallVector<SmallVector<Lanes>> operands(type.count);
    for (auto [index, source] : llvm::enumerate(types))
      for (auto [list, x] : llvm::zip(
               operands, unpackFloats(in.read(index + 1, source), source)))
        list.push_back(flushes ? flushSubnormal(x, source) : x);
    SmallVector<Lanes> results = llvm::map_to_vector(operands, compute);
    for (Lanes &result : results)
      result = flushes ? flushSubnormal(result, type) : result;
    in.write(packFloats(results, type, narrowing));
  }

  Instruction &in;
  DataType type;
  bool flushes;
  Narrowing narrowing;
};
} // namespace

bool translateFloat(Instruction &in) {
  using Self = FloatInstruction;
  auto handler = llvm::StringSwitch<void (Self::*)()>(in.opcode)
                     .Cases({"add", "sub", "mul", "fma", "mad"},
                            &Self::translateArithmetic)
                     .Cases({"div", "rcp", "sqrt"}, &Self::translateDivision)
                     .Cases({"rsqrt", "sin", "cos", "lg2", "ex2", "tanh"},
                            &Self::translateFunction)
                     .Cases({"abs", "neg", "copysign"}, &Self::translateSign)
                     .Cases({"min", "max"}, &Self::translateExtreme)
                     .Default(nullptr);
  if (!handler || !in.isOnFloats())
    return false;
  FloatInstruction instruction(in);
  const DataType &type = instruction.getType();
  if (type.count == 4)
    instruction.translateQuadProduct();
  else if (type.isFloat() && type.width >= 16 && type.element != "tf32")
    (instruction.*handler)();
  else
    in.refuse();
  return true;
}

} // namespace graft::cpu::ptx
