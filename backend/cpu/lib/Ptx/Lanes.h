//===- Lanes.h - Arithmetic on blocks, written with operators -------------===//

#ifndef GRAFT_CPU_PTX_LANES_H
#define GRAFT_CPU_PTX_LANES_H

#include "Options.h"

namespace graft::cpu::ptx {

/// A scalar or a block of integers or floats. Each operator makes an op, or
/// folds it. Integers are unsigned unless a method says otherwise.
class Lanes {
public:
  /// A second operand: other lanes of the same type, or a constant.
  class Other;

  Lanes() = default;
  Lanes(ImplicitLocOpBuilder &builder, Value value)
      : value(value), builder(&builder) {}

  unsigned width() const { return element().getIntOrFloatBitWidth(); }
  Type element() const { return getElementTypeOrSelf(value); }
  bool isFloat() const { return isa<FloatType>(element()); }

  /// Constants of this shape. `integer` keeps the low bits of `bits`.
  Lanes integer(unsigned width, uint64_t bits) const;
  Lanes like(uint64_t bits) const { return integer(width(), bits); }
  Lanes real(double number) const;

  Lanes operator+(Other y) const;
  Lanes operator-(Other y) const;
  Lanes operator*(Other y) const;
  Lanes operator&(Other y) const;
  Lanes operator|(Other y) const;
  Lanes operator^(Other y) const;
  Lanes operator~() const;
  /// A shift by the width or more shifts everything out. The amount may have
  /// any width.
  Lanes operator<<(Other amount) const;
  Lanes operator>>(Other amount) const;
  Lanes shiftRight(Other amount, bool isSigned) const;

  Lanes compare(arith::CmpIPredicate predicate, Other y) const;
  Lanes compare(arith::CmpFPredicate predicate, Lanes y) const;
  Lanes operator==(Other y) const;
  Lanes operator!=(Other y) const;
  Lanes operator<(Other y) const;
  Lanes operator>(Other y) const;
  Lanes isNegative() const;
  Lanes isNaN() const { return compare(arith::CmpFPredicate::UNO, *this); }
  /// `yes` where this is true. At least one of the two is not a constant.
  Lanes choose(Other yes, Other no) const;
  Lanes min(Other y, bool isSigned = false) const;
  Lanes max(Other y, bool isSigned = false) const;

  Lanes resize(unsigned width, bool isSigned = false) const;
  /// `count` bits from bit `first` up.
  Lanes field(unsigned first, unsigned count) const;
  /// The same bits as an integer, or as `type`.
  Lanes bits() const;
  Lanes as(Type type) const;
  /// An f32 or an f64 of the same bits.
  Lanes asReal() const;
  /// Converts to another float type, to the nearest.
  Lanes toReal(Type type) const;
  Lanes toReal(unsigned width) const { return toReal(getRealType(width)); }
  Type getRealType(unsigned width) const;

  /// Calls libdevice's `name`, as lib/Math has it, with this as first operand.
  /// The result has this type unless `result` is given.
  Lanes call(const Twine &name, ArrayRef<Lanes> others = {},
             Type result = {}) const;

  template <typename Op>
  Lanes apply(Lanes y) const {
    return with(builder->createOrFold<Op>(value, y.value));
  }
  template <typename Op>
  Lanes convert(Type to) const {
    return with(
        builder->createOrFold<Op>(withElement(value.getType(), to), value));
  }
  Lanes with(Value other) const { return {*builder, other}; }

  Value value;
  ImplicitLocOpBuilder *builder = nullptr;
};

class Lanes::Other {
public:
  Other(Lanes lanes) : lanes(lanes) {}
  Other(uint64_t constant) : constant(constant) {}

  Lanes like(Lanes model) const {
    return lanes.value ? lanes : model.like(constant);
  }

private:
  friend Lanes;
  Lanes lanes;
  uint64_t constant = 0;
};

/// Joins integers into one, with the first in the lowest bits.
Lanes concatenate(ArrayRef<Lanes> parts);
/// Takes an integer apart, lowest bits first.
SmallVector<Lanes> divide(Lanes whole, unsigned count);

} // namespace graft::cpu::ptx

#endif // GRAFT_CPU_PTX_LANES_H
