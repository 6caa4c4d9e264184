//===- Types.h - PTX's types, and the rounding of its floats --------------===//

#ifndef GRAFT_CPU_PTX_TYPES_H
#define GRAFT_CPU_PTX_TYPES_H

#include "Ptx/Lanes.h"

namespace graft::cpu::ptx {

/// A type such as `u32` or `f16x2`.
struct DataType {
  enum class Kind { Bits, Unsigned, Signed, Float, Predicate };

  static std::optional<DataType> parse(StringRef name);

  bool isFloat() const { return kind == Kind::Float; }
  bool isSigned() const { return kind == Kind::Signed; }
  bool isNumericInteger() const { return isSigned() || kind == Kind::Unsigned; }
  /// The bits of the register that holds all the elements.
  unsigned getTotalWidth() const { return width * count; }

  /// The name of one element, such as "f16".
  StringRef element;
  Kind kind = Kind::Bits;
  unsigned width = 32;
  unsigned count = 1;
};

enum class RoundingMode { Nearest, Zero, Down, Up, NearestAway, Stochastic };

/// How libdevice spells one of the first four: "_rn", "_rz", "_rd" or "_ru".
StringRef getSuffix(RoundingMode mode);

struct Narrowing {
  RoundingMode mode = RoundingMode::Nearest;
  /// Whether a number that is too large, or infinite, gives the largest.
  bool isFinite = false;
  /// For stochastic rounding, a random fraction of 32 bits for each element.
  SmallVector<Lanes> random;
};

/// The elements in a register of floats, lowest first, as f32 or f64.
SmallVector<Lanes> unpackFloats(Lanes bits, const DataType &type);

/// Rounds each f32 or f64 once, and packs them. As on a GPU, a NaN of 32 bits
/// or fewer has a clear sign and every other bit set.
Lanes packFloats(ArrayRef<Lanes> values, const DataType &type,
                 const Narrowing &narrowing = {});

/// An f32 that rounds to any narrower type as `x`, an f64 or an integer, would.
Lanes roundToOdd(Lanes x, bool isSigned = false);

/// Converts an f64 or an integer to a float of 32 or 64 bits.
Lanes roundToReal(Lanes x, bool isSigned, unsigned width, RoundingMode mode);

/// `.ftz`: zero for each `x` below the least normal number of `type`.
Lanes flushSubnormal(Lanes x, const DataType &type);
/// `.sat`: the range from 0 to 1, with 0 for NaN.
Lanes saturate(Lanes x);
/// `.relu`: 0 for negative numbers.
Lanes rectify(Lanes x);

} // namespace graft::cpu::ptx

#endif // GRAFT_CPU_PTX_TYPES_H
