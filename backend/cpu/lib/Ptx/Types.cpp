//===- Types.cpp - PTX's types, and the rounding of its floats ------------===//

#include "Ptx/Types.h"

#include <cmath>

namespace graft::cpu::ptx {

using Order = arith::CmpFPredicate;

namespace {
struct Format {
  StringRef name;
  /// The bits that an element takes in a register.
  unsigned width;
  unsigned exponentBits, fractionBits;
  /// The codes of the largest finite number, and of what a NaN becomes.
  uint64_t largest, nan;
  bool hasInfinity;

  int getBias() const { return (1 << (exponentBits - 1)) - 1; }
  unsigned getSignBit() const { return exponentBits + fractionBits; }
};
} // namespace

constexpr Format kFormats[] = {
    {"f64", 64, 11, 52, 0x7fefffffffffffff, 0x7fffffffffffffff, true},
    {"f32", 32, 8, 23, 0x7f7fffff, 0x7fffffff, true},
    {"tf32", 32, 8, 10, 0x3fbff, 0x3ffff, true},
    {"f16", 16, 5, 10, 0x7bff, 0x7fff, true},
    {"bf16", 16, 8, 7, 0x7f7f, 0x7fff, true},
    {"e5m2", 8, 5, 2, 0x7b, 0x7f, true},
    {"e4m3", 8, 4, 3, 0x7e, 0x7f, false},
    {"e3m2", 8, 3, 2, 0x1f, 0x1f, false},
    {"e2m3", 8, 2, 3, 0x1f, 0x1f, false},
    {"e2m1", 4, 2, 1, 0x7, 0x7, false},
    {"ue8m0", 8, 8, 0, 0xfe, 0xff, false}};

constexpr unsigned kSingleFractionBits = 23;
constexpr uint64_t kSingleBias = 127;
constexpr uint64_t kSingleInfinity = 0x7f800000;
constexpr uint64_t kTf32Padding = 13;

static const Format *findFormat(StringRef name) {
  const Format *format =
      llvm::find_if(kFormats, [&](const Format &f) { return f.name == name; });
  return format == std::end(kFormats) ? nullptr : format;
}

std::optional<DataType> DataType::parse(StringRef name) {
  if (name == "pred")
    return DataType{name, Kind::Predicate, 1};
  DataType type;
  type.count = name.consume_back("x2") ? 2 : name.consume_back("x4") ? 4 : 1;
  type.element = name;
  if (const Format *format = findFormat(name)) {
    type.kind = Kind::Float;
    type.width = format->width;
  } else {
    size_t letter = StringRef("bus").find(name.take_front());
    if (letter == StringRef::npos ||
        name.substr(1).getAsInteger(10, type.width) ||
        !llvm::is_contained({8U, 16U, 32U, 64U}, type.width))
      return std::nullopt;
    type.kind = static_cast<Kind>(letter);
  }
  if (type.getTotalWidth() < 8 || type.getTotalWidth() > 64)
    return std::nullopt;
  return type;
}

StringRef getSuffix(RoundingMode mode) {
  constexpr StringRef suffixes[] = {"_rn", "_rz", "_rd", "_ru"};
  return suffixes[static_cast<unsigned>(mode)];
}

/// The type that the code generator has for `format`, or null.
static Type getNativeType(Builder &b, const Format &format) {
  if (format.name == "f16")
    return b.getF16Type();
  if (format.name == "bf16")
    return b.getBF16Type();
  if (format.name == "e4m3")
    return b.getType<Float8E4M3FNType>();
  return format.name == "e5m2" ? b.getType<Float8E5M2Type>() : Type();
}

/// `code` is in the low bits of an integer of at least its width.
static Lanes decode(Lanes code, const Format &format) {
  if (format.width >= 32)
    return code.resize(format.width).asReal();
  if (Type type = getNativeType(*code.builder, format))
    return code.resize(format.width).as(type).toReal(32);
  code = code.resize(32);
  Lanes magnitude = code.field(0, format.getSignBit());
  Lanes normal = (magnitude << kSingleFractionBits - format.fractionBits) +
                 ((kSingleBias - format.getBias()) << kSingleFractionBits);
  if (format.name == "ue8m0")
    return (code == format.nan)
        .choose(0x7fffffff, (code == 0).choose(0x00400000, normal))
        .asReal();
  Lanes count = magnitude.convert<arith::SIToFPOp>(code.getRealType(32));
  int leastExponent =
      1 - format.getBias() - static_cast<int>(format.fractionBits);
  Lanes subnormal =
      count.apply<arith::MulFOp>(count.real(std::ldexp(1.0, leastExponent)));
  Lanes isSubnormal = magnitude < uint64_t(1) << format.fractionBits;
  return (isSubnormal.choose(subnormal.bits(), normal) |
          code.field(format.getSignBit(), 1) << 31)
      .asReal();
}

SmallVector<Lanes> unpackFloats(Lanes bits, const DataType &type) {
  SmallVector<Lanes> values;
  for (unsigned i = 0; i < type.count; ++i)
    values.push_back(decode(bits.field(i * type.width, type.width),
                            *findFormat(type.element)));
  return values;
}

/// A scale has no sign, no zero and no fraction.
static Lanes encodeScale(Lanes x, const Narrowing &narrowing) {
  Lanes magnitude = x.bits().field(0, 31);
  Lanes code = magnitude >> kSingleFractionBits;
  if (narrowing.mode == RoundingMode::Up)
    code = (magnitude > 0x00400000)
               .choose((magnitude + 0x007fffff) >> kSingleFractionBits, 0);
  return x.isNaN().choose(0xff, narrowing.isFinite ? code.min(0xfe) : code);
}

/// Whether to round away from zero. `fraction` is what is dropped, over 2^32.
static Lanes roundsAway(RoundingMode mode, Lanes fraction, Lanes kept,
                        Lanes isNegative, Lanes random) {
  constexpr uint64_t kHalf = 0x80000000;
  switch (mode) {
  case RoundingMode::Nearest:
    return (fraction | (kept & 1)) > kHalf;
  case RoundingMode::NearestAway:
    return fraction > kHalf - 1;
  case RoundingMode::Down:
    return (fraction != 0) & isNegative;
  case RoundingMode::Up:
    return (fraction != 0) & ~isNegative;
  case RoundingMode::Stochastic:
    return fraction + random < fraction;
  case RoundingMode::Zero:
    break;
  }
  return fraction.integer(1, 0);
}

/// Rounds an f32 to a narrower format, and gives the code in 32 bits.
static Lanes encode(Lanes x, const Format &format, const Narrowing &narrowing,
                    Lanes random) {
  if (format.name == "ue8m0")
    return encodeScale(x, narrowing);
  Lanes magnitude = x.bits().field(0, 31), isNegative = x.isNegative();
  Lanes exponent = (magnitude >> kSingleFractionBits).max(1);
  Lanes significand = magnitude - ((exponent - 1) << kSingleFractionBits);
  uint64_t leastNormal = kSingleBias + 1 - format.getBias();
  Lanes binade = exponent.max(leastNormal);
  Lanes dropped =
      binade - exponent + (kSingleFractionBits - format.fractionBits);
  Lanes code = ((binade - leastNormal) << format.fractionBits) +
               (significand >> dropped);
  Lanes fraction = (dropped > 32)
                       .choose(significand >> dropped - 32 | significand.min(1),
                               significand << dropped.like(32) - dropped);
  RoundingMode mode = narrowing.mode;
  code = code + roundsAway(mode, fraction, code, isNegative, random).resize(32);

  Lanes limit = code.like(format.largest);
  if (format.hasInfinity && !narrowing.isFinite) {
    Lanes most = code.like(~uint64_t(0));
    Lanes overflows = roundsAway(mode, most, most, isNegative, most);
    limit = limit + (overflows | magnitude == kSingleInfinity).resize(32);
  }
  code = code.min(limit) | isNegative.resize(32) << format.getSignBit();
  code = x.isNaN().choose(format.nan, code);
  return format.name == "tf32" ? code << kTf32Padding : code;
}

Lanes packFloats(ArrayRef<Lanes> values, const DataType &type,
                 const Narrowing &narrowing) {
  const Format &format = *findFormat(type.element);
  Lanes packed = values[0].integer(type.getTotalWidth(), 0);
  for (auto [i, value] : llvm::enumerate(values)) {
    Lanes x = value, code;
    if (format.name == "f64") {
      code = x.toReal(64).bits();
    } else if (format.name == "f32") {
      x = roundToReal(x, true, 32, narrowing.mode);
      code = x.isNaN().choose(format.nan, x.bits());
    } else if (format.width == 16 && !narrowing.isFinite &&
               narrowing.mode == RoundingMode::Nearest) {
      code = x.isNaN().choose(
          format.nan, x.toReal(getNativeType(*x.builder, format)).bits());
    } else {
      code = encode(roundToOdd(x), format, narrowing,
                    narrowing.random.empty() ? Lanes() : narrowing.random[i]);
    }
    packed = packed | code.resize(packed.width()) << i * type.width;
  }
  return packed;
}

Lanes roundToReal(Lanes x, bool isSigned, unsigned width, RoundingMode mode) {
  Type type = x.getRealType(width);
  bool isExact = x.isFloat() ? x.width() <= width : x.width() <= width / 2;
  if (isExact || mode == RoundingMode::Nearest)
    return x.isFloat() ? x.toReal(type)
           : isSigned  ? x.convert<arith::SIToFPOp>(type)
                       : x.convert<arith::UIToFPOp>(type);
  StringRef from = x.isFloat() ? "double" : isSigned ? "int" : "uint";
  return x.call(from + (width == 64 ? "2double" : "2float") + getSuffix(mode),
                {}, type);
}

Lanes roundToOdd(Lanes x, bool isSigned) {
  auto round = [&](RoundingMode mode) {
    return roundToReal(x, isSigned, 32, mode);
  };
  if (x.width() <= (x.isFloat() ? 32 : 16))
    return round(RoundingMode::Nearest);
  Lanes below = round(RoundingMode::Down), above = round(RoundingMode::Up);
  return ((below.bits() & 1) != 0).choose(below, above);
}

Lanes flushSubnormal(Lanes x, const DataType &type) {
  const Format &format = *findFormat(type.element);
  double normal = std::ldexp(1, 1 - format.getBias());
  // A half is still to be rounded, which may make it normal.
  int slack = -2 - static_cast<int>(format.fractionBits);
  Lanes least =
      x.real(format.width < 32 ? normal - std::ldexp(normal, slack) : normal);
  Lanes bits = x.bits(), magnitude = bits.field(0, x.width() - 1);
  return (magnitude < least.bits()).choose(bits ^ magnitude, bits).asReal();
}

Lanes saturate(Lanes x) {
  Lanes zero = x.real(0), one = x.real(1);
  return x.compare(Order::OGT, zero)
      .choose(x.compare(Order::OLT, one).choose(x, one), zero);
}

Lanes rectify(Lanes x) {
  return x.compare(Order::OLE, x.real(0)).choose(x.real(0), x);
}

} // namespace graft::cpu::ptx
