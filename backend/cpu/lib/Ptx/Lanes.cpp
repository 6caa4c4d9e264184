//===- Lanes.cpp - Arithmetic on blocks, written with operators -----------===//

#include "Ptx/Lanes.h"

#include "Prepare/Builders.h"

#include "mlir/IR/Matchers.h"

namespace graft::cpu::ptx {

using Predicate = arith::CmpIPredicate;

Lanes Lanes::integer(unsigned width, uint64_t bits) const {
  Type type = builder->getIntegerType(width);
  APInt low(width, bits, /*isSigned=*/false, /*implicitTrunc=*/true);
  return with(createConstant(*builder, withElement(value.getType(), type),
                             builder->getIntegerAttr(type, low)));
}

Lanes Lanes::real(double number) const {
  return with(createConstant(*builder, value.getType(),
                             builder->getFloatAttr(element(), number)));
}

Lanes Lanes::operator+(Other y) const {
  return apply<arith::AddIOp>(y.like(*this));
}
Lanes Lanes::operator-(Other y) const {
  return apply<arith::SubIOp>(y.like(*this));
}
Lanes Lanes::operator*(Other y) const {
  return apply<arith::MulIOp>(y.like(*this));
}
Lanes Lanes::operator&(Other y) const {
  return apply<arith::AndIOp>(y.like(*this));
}
Lanes Lanes::operator|(Other y) const {
  return apply<arith::OrIOp>(y.like(*this));
}
Lanes Lanes::operator^(Other y) const {
  return apply<arith::XOrIOp>(y.like(*this));
}
Lanes Lanes::operator~() const { return *this ^ ~uint64_t(0); }

/// MLIR leaves a shift by the width or more undefined.
template <typename Op>
static Lanes shift(Lanes x, Lanes amount, bool keepsSign) {
  Lanes moved = x.apply<Op>(amount.min(x.width() - 1).resize(x.width()));
  return keepsSign ? moved : (amount < x.width()).choose(moved, 0);
}

Lanes Lanes::operator<<(Other amount) const {
  return shift<arith::ShLIOp>(*this, amount.like(integer(32, 0)), false);
}

Lanes Lanes::operator>>(Other amount) const {
  return shiftRight(amount, /*isSigned=*/false);
}

Lanes Lanes::shiftRight(Other amount, bool isSigned) const {
  Lanes by = amount.like(integer(32, 0));
  return isSigned ? shift<arith::ShRSIOp>(*this, by, true)
                  : shift<arith::ShRUIOp>(*this, by, false);
}

Lanes Lanes::compare(Predicate predicate, Other y) const {
  return with(builder->createOrFold<arith::CmpIOp>(predicate, value,
                                                   y.like(*this).value));
}

Lanes Lanes::compare(arith::CmpFPredicate predicate, Lanes y) const {
  return with(builder->createOrFold<arith::CmpFOp>(predicate, value, y.value));
}

Lanes Lanes::operator==(Other y) const { return compare(Predicate::eq, y); }
Lanes Lanes::operator!=(Other y) const { return compare(Predicate::ne, y); }
Lanes Lanes::operator<(Other y) const { return compare(Predicate::ult, y); }
Lanes Lanes::operator>(Other y) const { return compare(Predicate::ugt, y); }
Lanes Lanes::isNegative() const { return bits().compare(Predicate::slt, 0); }

Lanes Lanes::choose(Other yes, Other no) const {
  Lanes model = yes.lanes.value ? yes.lanes : no.lanes;
  return with(builder->createOrFold<arith::SelectOp>(
      value, yes.like(model).value, no.like(model).value));
}

Lanes Lanes::min(Other y, bool isSigned) const {
  return isSigned ? apply<arith::MinSIOp>(y.like(*this))
                  : apply<arith::MinUIOp>(y.like(*this));
}

Lanes Lanes::max(Other y, bool isSigned) const {
  return isSigned ? apply<arith::MaxSIOp>(y.like(*this))
                  : apply<arith::MaxUIOp>(y.like(*this));
}

Lanes Lanes::resize(unsigned newWidth, bool isSigned) const {
  Type type = builder->getIntegerType(newWidth);
  if (newWidth == width())
    return *this;
  if (newWidth < width())
    return convert<arith::TruncIOp>(type);
  return isSigned ? convert<arith::ExtSIOp>(type)
                  : convert<arith::ExtUIOp>(type);
}

namespace {
/// Some bits of `value`, from `first` up. Without a value they are zeros.
struct Field {
  Value value;
  unsigned first = 0;
};
} // namespace

/// Looks through the ops that have packed `count` bits together with others.
/// Checked mode then sees that an element does not depend on its neighbours.
static Field findSource(Field field, unsigned count, unsigned &steps) {
  auto [value, first] = field;
  unsigned width = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  Operation *op = value.getDefiningOp();
  APInt constant;
  if (!op || steps == 0 || first + count > width)
    return field;
  --steps;
  if (matchPattern(value, m_ConstantInt(&constant)))
    return constant.extractBits(count, first).isZero() ? Field() : field;
  auto inOperand = [&](unsigned index, unsigned from) {
    return findSource({op->getOperand(index), from}, count, steps);
  };
  if (isa<arith::OrIOp>(op)) {
    Field left = inOperand(0, first), right = inOperand(1, first);
    return !left.value ? right : !right.value ? left : field;
  }
  if (isa<arith::ExtUIOp, arith::TruncIOp>(op)) {
    unsigned had =
        getElementTypeOrSelf(op->getOperand(0)).getIntOrFloatBitWidth();
    return first >= had ? Field() : inOperand(0, first);
  }
  if (!isa<arith::ShLIOp, arith::ShRUIOp, arith::AndIOp>(op) ||
      !matchPattern(op->getOperand(1), m_ConstantInt(&constant)))
    return field;
  if (isa<arith::AndIOp>(op)) {
    APInt kept = constant.extractBits(count, first);
    return kept.isZero()      ? Field()
           : kept.isAllOnes() ? inOperand(0, first)
                              : field;
  }
  unsigned by = constant.getLimitedValue(width);
  if (isa<arith::ShRUIOp>(op))
    return inOperand(0, first + by);
  return first + count <= by ? Field()
         : first >= by       ? inOperand(0, first - by)
                             : field;
}

Lanes Lanes::field(unsigned first, unsigned count) const {
  unsigned steps = 64;
  Field source = findSource({value, first}, count, steps);
  if (!source.value)
    return like(0);
  return (with(source.value) >> source.first).resize(width()) &
         llvm::maskTrailingOnes<uint64_t>(count);
}

Lanes Lanes::bits() const { return as(builder->getIntegerType(width())); }

Lanes Lanes::as(Type type) const {
  return type == element() ? *this : convert<arith::BitcastOp>(type);
}

Type Lanes::getRealType(unsigned width) const {
  return width == 64 ? Type(builder->getF64Type()) : builder->getF32Type();
}

Lanes Lanes::asReal() const { return as(getRealType(width())); }

Lanes Lanes::toReal(Type type) const {
  return with(convertFloat(*builder, value, type));
}

Lanes Lanes::call(const Twine &name, ArrayRef<Lanes> others,
                  Type result) const {
  SmallVector<Value> operands{value};
  for (Lanes other : others)
    operands.push_back(other.value);
  return with(tt::ExternElementwiseOp::create(
      *builder, withElement(value.getType(), result ? result : element()),
      operands, "", "", ("__nv_" + name).str(), /*pure=*/true));
}

Lanes concatenate(ArrayRef<Lanes> parts) {
  unsigned width = parts[0].width(), total = width * parts.size();
  Lanes whole = parts[0].resize(total);
  for (unsigned i = 1; i < parts.size(); ++i)
    whole = whole | parts[i].resize(total) << uint64_t(i) * width;
  return whole;
}

SmallVector<Lanes> divide(Lanes whole, unsigned count) {
  unsigned width = whole.width() / count;
  SmallVector<Lanes> parts;
  for (uint64_t i = 0; i < count; ++i)
    parts.push_back(whole.field(i * width, width).resize(width));
  return parts;
}

} // namespace graft::cpu::ptx
