//===- Elementwise.cpp - Arithmetic on scalars and vectors ----------------===//
//
// Nothing here may give poison or trap: lanes that a mask turns off hold
// anything, and are computed all the same.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Elementwise.h"

#include "CodeGen/Gather.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/PatternMatch.h"

namespace graft::cpu {

namespace Intrinsic = llvm::Intrinsic;
using Instruction = llvm::Instruction;

static Reg integer(Reg like, int64_t value) {
  return llvm::ConstantInt::get(like->getType(), value, /*IsSigned=*/value < 0);
}

static unsigned getBits(Reg value) {
  return value->getType()->getScalarSizeInBits();
}

Reg emitConstant(Kernel &k, Operation *op) {
  auto &b = k.b;
  llvm::Type *type = getRegisterType(b, op->getResult(0).getType());
  auto constant = dyn_cast<arith::ConstantOp>(op);
  Attribute value = constant ? constant.getValue() : Attribute();
  if (auto block = dyn_cast_if_present<SplatElementsAttr>(value))
    value = block.getSplatValue<Attribute>();
  if (auto bits = dyn_cast_if_present<IntegerAttr>(value))
    return b.getInt(bits.getValue());
  if (auto number = dyn_cast_if_present<FloatAttr>(value))
    return b.CreateBitCast(b.getInt(number.getValue().bitcastToAPInt().zext(
                               type->getPrimitiveSizeInBits())),
                           type);
  if (constant)
    k.fail(op) << "supports only constants whose elements are all equal";
  return llvm::Constant::getNullValue(type);
}

/// Division by zero gives the dividend, and its remainder is zero.
static Reg emitWholeDivision(Kernel &k, Reg x, Reg y, bool isSigned,
                             bool isRemainder) {
  auto &b = k.b;
  auto *vector = dyn_cast<llvm::FixedVectorType>(x->getType());
  Reg uniform = vector ? llvm::getSplatValue(y) : nullptr;
  Reg given = uniform ? uniform : y;
  Reg negates = isSigned ? b.CreateICmpEQ(given, integer(given, -1))
                         : b.CreateICmpNE(given, given);
  given = b.CreateSelect(b.CreateOr(b.CreateIsNull(given), negates),
                         integer(given, 1), given);
  y = b.spread(given, vector ? vector->getNumElements() : 1);
  Reg quotient;
  if (x->getType()->isVectorTy() && getBits(x) <= 32 &&
      !isa<llvm::Constant>(y)) {
    // No processor here divides vectors of integers, and doubles are exact.
    llvm::Type *real = getTypeLike(b.getDoubleTy(), x);
    auto convert = isSigned ? Instruction::SIToFP : Instruction::UIToFP;
    Reg dividend = b.CreateCast(convert, x, real);
    Reg divisor =
        b.CreateCast(convert, given, getTypeLike(b.getDoubleTy(), given));
    // LLVM can move the reciprocal of a uniform divisor out of the loop. It is
    // raised by more than rounding can take away, and by too little for the
    // product to reach the next whole number.
    Reg raisedOne = llvm::ConstantFP::get(divisor->getType(), 1 + 0x1p-50);
    Reg ratio =
        uniform
            ? b.CreateFMul(dividend, b.spread(b.CreateFDiv(raisedOne, divisor),
                                              vector->getNumElements()))
            : b.CreateFDiv(dividend, divisor);
    quotient =
        b.CreateCast(isSigned ? Instruction::FPToSI : Instruction::FPToUI,
                     ratio, x->getType());
    if (isRemainder)
      return b.CreateSub(x, b.CreateMul(quotient, y));
  } else if (isRemainder) {
    return isSigned ? b.CreateSRem(x, y) : b.CreateURem(x, y);
  } else {
    quotient = isSigned ? b.CreateSDiv(x, y) : b.CreateUDiv(x, y);
  }
  return b.CreateSelect(negates, b.CreateNeg(x), quotient);
}

/// Vectors of 64 bits are divided lane by lane, but indices seldom need them.
static Reg emitDivision(Kernel &k, Reg x, Reg y, bool isSigned,
                        bool isRemainder) {
  auto &b = k.b;
  auto *type = dyn_cast<llvm::FixedVectorType>(x->getType());
  if (!type || getBits(x) < 64 ||
      llvm::PatternMatch::match(y, llvm::PatternMatch::m_Power2()))
    return emitWholeDivision(k, x, y, isSigned, isRemainder);
  llvm::Type *narrow = type->getWithNewBitWidth(32);
  Reg uniform = llvm::getSplatValue(y);
  Variable result = b.makeVariable(type);
  b.emitIf(
      isAllOn(b, b.CreateICmpULE(b.CreateOr(x, y), integer(x, INT32_MAX))),
      [&] {
        Reg divisor = uniform ? b.spread(b.CreateTrunc(uniform, b.getInt32Ty()),
                                         type->getNumElements())
                              : b.CreateTrunc(y, narrow);
        b.write(result,
                b.CreateZExt(emitWholeDivision(k, b.CreateTrunc(x, narrow),
                                               divisor, true, isRemainder),
                             type));
      },
      [&] {
        // A loop keeps this rare case short.
        Reg dividends = b.getLaneSpace();
        Reg divisors = b.getSpareSpace();
        b.CreateAlignedStore(x, dividends, llvm::Align(8));
        b.CreateAlignedStore(y, divisors, llvm::Align(8));
        b.emitLoop(type->getNumElements(), 1, [&](Reg lane) {
          llvm::Type *word = b.getInt64Ty();
          Reg slot = b.CreateGEP(word, dividends, lane);
          Reg divisor = b.CreateLoad(word, b.CreateGEP(word, divisors, lane));
          b.CreateStore(emitWholeDivision(k, b.CreateLoad(word, slot), divisor,
                                          isSigned, isRemainder),
                        slot);
        });
        b.write(result, b.CreateAlignedLoad(type, dividends, llvm::Align(8)));
      },
      /*isLikely=*/true);
  return b.read(result);
}

/// As on a GPU, a shift by the width or more shifts everything out.
static Reg emitShift(Kernel &k, Instruction::BinaryOps kind, Reg x, Reg by) {
  auto &b = k.b;
  Reg most = integer(x, getBits(x) - 1);
  if (kind == Instruction::AShr)
    return b.CreateAShr(x, b.CreateBinaryIntrinsic(Intrinsic::umin, by, most));
  return b.CreateSelect(b.CreateICmpULE(by, most), b.CreateBinOp(kind, x, by),
                        integer(x, 0));
}

/// Saturates as an NVIDIA GPU does. For a type of under 16 bits, that is to
/// saturate to 16 bits and then truncate.
static Reg emitFloatToInteger(Kernel &k, Reg x, llvm::Type *type,
                              bool isSigned) {
  auto &b = k.b;
  unsigned bits = type->getScalarSizeInBits();
  if (bits < 16)
    return b.CreateTrunc(
        emitFloatToInteger(k, x, type->getWithNewBitWidth(16), isSigned), type);
  if (!k.machine.isX86 || !type->isVectorTy())
    return emitSaturatingCast(b, x, type, isSigned);
  // On x86 LLVM would take the vector apart.
  double limit = std::ldexp(1.0, static_cast<int>(bits) - isSigned);
  auto real = [&](double v) { return llvm::ConstantFP::get(x->getType(), v); };
  Reg least = real(isSigned ? -limit : 0.0);
  Reg raised = b.CreateSelect(b.CreateFCmpOGT(x, least), x, least);
  Reg result =
      isSigned ? b.CreateFPToSI(raised, type) : b.CreateFPToUI(raised, type);
  Reg greatest =
      llvm::ConstantInt::get(type, isSigned ? APInt::getSignedMaxValue(bits)
                                            : APInt::getMaxValue(bits));
  result = b.CreateSelect(b.CreateFCmpOGE(x, real(limit)), greatest, result);
  return b.CreateSelect(b.CreateFCmpORD(x, x), result,
                        getIntegerForNaN(x->getType(), type));
}

static llvm::CmpInst::Predicate getPredicate(arith::CmpIPredicate predicate) {
  using P = llvm::CmpInst;
  constexpr P::Predicate table[] = {
      P::ICMP_EQ,  P::ICMP_NE,  P::ICMP_SLT, P::ICMP_SLE, P::ICMP_SGT,
      P::ICMP_SGE, P::ICMP_ULT, P::ICMP_ULE, P::ICMP_UGT, P::ICMP_UGE};
  return table[static_cast<unsigned>(predicate)];
}

static llvm::CmpInst::Predicate getPredicate(arith::CmpFPredicate predicate) {
  using P = llvm::CmpInst;
  constexpr P::Predicate table[] = {
      P::FCMP_FALSE, P::FCMP_OEQ, P::FCMP_OGT, P::FCMP_OGE,
      P::FCMP_OLT,   P::FCMP_OLE, P::FCMP_ONE, P::FCMP_ORD,
      P::FCMP_UEQ,   P::FCMP_UGT, P::FCMP_UGE, P::FCMP_ULT,
      P::FCMP_ULE,   P::FCMP_UNE, P::FCMP_UNO, P::FCMP_TRUE};
  return table[static_cast<unsigned>(predicate)];
}

static Intrinsic::ID getBinaryIntrinsic(StringRef name) {
  return llvm::StringSwitch<Intrinsic::ID>(name)
      .Case("minsi", Intrinsic::smin)
      .Case("maxsi", Intrinsic::smax)
      .Case("minui", Intrinsic::umin)
      .Case("maxui", Intrinsic::umax)
      .Case("minnumf", Intrinsic::minnum)
      .Case("maxnumf", Intrinsic::maxnum)
      .Case("minimumf", Intrinsic::minimum)
      .Case("maximumf", Intrinsic::maximum)
      .Default(Intrinsic::not_intrinsic);
}

static std::optional<Instruction::BinaryOps> getBinaryOpcode(StringRef name) {
  return llvm::StringSwitch<std::optional<Instruction::BinaryOps>>(name)
      .Case("addi", Instruction::Add)
      .Case("subi", Instruction::Sub)
      .Case("muli", Instruction::Mul)
      .Case("andi", Instruction::And)
      .Case("ori", Instruction::Or)
      .Case("xori", Instruction::Xor)
      .Case("addf", Instruction::FAdd)
      .Case("subf", Instruction::FSub)
      .Case("mulf", Instruction::FMul)
      .Cases({"divf", "precise_divf", "approx_divf"}, Instruction::FDiv)
      .Default(std::nullopt);
}

/// Ops that move bits about, whatever number they stand for.
static Reg emitOnBits(Kernel &k, Operation *op, ArrayRef<Reg> x) {
  auto &b = k.b;
  llvm::Type *type =
      getTypeLike(getRegisterType(b, op->getResult(0).getType()), x[0]);
  if (isa<arith::BitcastOp, tt::BitcastOp, tt::IntToPtrOp, tt::PtrToIntOp>(op))
    return b.CreateBitOrPointerCast(x[0], type);
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op))
    return b.CreateIntCast(x[0], type, isa<arith::ExtSIOp>(op));
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return b.CreateICmp(getPredicate(compare.getPredicate()), x[0], x[1]);
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return emitDivision(k, x[0], x[1], isa<arith::DivSIOp, arith::RemSIOp>(op),
                        isa<arith::RemSIOp, arith::RemUIOp>(op));
  if (isa<arith::ShLIOp>(op))
    return emitShift(k, Instruction::Shl, x[0], x[1]);
  if (isa<arith::ShRUIOp>(op))
    return emitShift(k, Instruction::LShr, x[0], x[1]);
  if (isa<arith::ShRSIOp>(op))
    return emitShift(k, Instruction::AShr, x[0], x[1]);
  if (isa<math::AbsIOp>(op))
    return b.CreateBinaryIntrinsic(Intrinsic::abs, x[0], b.getFalse());
  if (isa<tt::MulhiUIOp>(op)) {
    llvm::Type *wide = type->getExtendedType();
    Reg product =
        b.CreateMul(b.CreateZExt(x[0], wide), b.CreateZExt(x[1], wide));
    return b.CreateTrunc(b.CreateLShr(product, getBits(x[0])), type);
  }
  if (isa<math::AbsFOp, arith::NegFOp>(op) && type->isIntOrIntVectorTy()) {
    APInt sign = APInt::getSignMask(getBits(x[0]));
    Reg result = isa<math::AbsFOp>(op) ? b.CreateAnd(x[0], ~sign)
                                       : b.CreateXor(x[0], sign);
    if (!isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(
            getElementTypeOrSelf(op->getResult(0))))
      return result;
    // These formats have one zero, and spell NaN as its negative.
    return b.CreateSelect(b.CreateIsNull(b.CreateAnd(x[0], ~sign)), x[0],
                          result);
  }
  return nullptr;
}

/// An `i32` that `float` holds exactly, and that rounds to bf16 as `x` does.
static Reg roundToOdd(CodeBuilder &b, Reg x, bool isSigned) {
  auto number = [&](int64_t n) {
    return llvm::ConstantInt::getSigned(x->getType(), n);
  };
  Reg sticky = b.CreateAdd(b.CreateAnd(x, 0xff), number(0xff));
  Reg odd = b.CreateAnd(b.CreateOr(x, sticky), number(~0xff));
  Reg isExact = b.CreateICmpULT(b.CreateAdd(x, number(isSigned ? 1 << 23 : 0)),
                                number(1 << 24));
  return b.CreateSelect(isExact, x, odd);
}

/// Ops on numbers. Narrow floats come widened, and the caller rounds them back.
static Reg emitOnNumbers(Kernel &k, Operation *op, ArrayRef<Reg> x) {
  auto &b = k.b;
  StringRef name = op->getName().stripDialect();
  Type element = getElementTypeOrSelf(op->getResult(0));
  llvm::Type *scalar = getRegisterType(b, element);
  if (isa<FloatType>(element) && !element.isF64())
    scalar = b.getFloatTy();

  if (std::optional<Instruction::BinaryOps> opcode = getBinaryOpcode(name)) {
    llvm::IRBuilderBase::FastMathFlagGuard guard(b);
    b.getFastMathFlags().setAllowContract(k.options.contract);
    return b.CreateBinOp(*opcode, x[0], x[1]);
  }
  if (Intrinsic::ID id = getBinaryIntrinsic(name))
    return b.CreateBinaryIntrinsic(id, x[0], x[1]);
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return b.CreateFCmp(getPredicate(compare.getPredicate()), x[0], x[1]);
  if (isa<arith::NegFOp>(op))
    return b.CreateFNeg(x[0]);
  if (isa<arith::ExtFOp, arith::TruncFOp, tt::FpToFpOp>(op))
    return x[0];
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return emitFloatToInteger(k, x[0], getTypeLike(scalar, x[0]),
                              isa<arith::FPToSIOp>(op));
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op)) {
    // Going through `float` would round twice.
    bool isSigned = isa<arith::SIToFPOp>(op);
    Reg integer = x[0];
    if (element.isBF16() && getBits(integer) == 32)
      integer = roundToOdd(b, integer, isSigned);
    else if (element.isBF16() && getBits(integer) > 32)
      scalar = b.getDoubleTy();
    return b.CreateCast(isSigned ? Instruction::SIToFP : Instruction::UIToFP,
                        integer, getTypeLike(scalar, integer));
  }
  if (auto clamp = dyn_cast<tt::ClampFOp>(op)) {
    bool keepsNaN = clamp.getPropagateNan() == tt::PropagateNan::ALL;
    Reg raised = b.CreateBinaryIntrinsic(
        keepsNaN ? Intrinsic::maximum : Intrinsic::maxnum, x[0], x[1]);
    return b.CreateBinaryIntrinsic(
        keepsNaN ? Intrinsic::minimum : Intrinsic::minnum, raised, x[2]);
  }
  if (auto call = dyn_cast<tt::ExternElementwiseOp>(op))
    return emitLibdevice(b, call.getSymbol(), x, scalar);
  if (!x[0]->getType()->isFPOrFPVectorTy())
    return nullptr;
  if (isa<arith::RemFOp>(op))
    return emitMath(b, "fmod", x);
  name.consume_front("precise_");
  return emitMath(b, name, x);
}

static Rounding getRounding(Operation *op) {
  if (auto convert = dyn_cast<tt::FpToFpOp>(op))
    if (convert.getRounding() == tt::RoundingMode::RTZ)
      return Rounding::TowardZero;
  if (auto truncate = dyn_cast<arith::TruncFOp>(op))
    if (truncate.getRoundingmode() == arith::RoundingMode::toward_zero)
      return Rounding::TowardZero;
  return Rounding::NearestEven;
}

/// Converts whole vectors of `float` to bf16 by AVX512-BF16. That takes
/// subnormal numbers as zero and has other NaNs, so it is used only if `x` has
/// neither.
static Reg convertToBF16(CodeBuilder &b, Reg x, bool mayBeSpecial) {
  constexpr unsigned kLanes = 16;
  unsigned width = cast<llvm::FixedVectorType>(x->getType())->getNumElements();
  Variable result = b.makeVariable(getTypeLike(b.getInt16Ty(), x));
  auto convert = [&] {
    SmallVector<Reg> parts;
    if (width == kLanes)
      parts.push_back(
          b.CreateIntrinsic(Intrinsic::x86_avx512bf16_cvtneps2bf16_512, {x}));
    for (unsigned lane = 0; lane + kLanes < width; lane += 2 * kLanes)
      parts.push_back(b.CreateIntrinsic(
          Intrinsic::x86_avx512bf16_cvtne2ps2bf16_512,
          {b.slice(x, lane + kLanes, kLanes), b.slice(x, lane, kLanes)}));
    Reg all = parts.size() == 1 ? parts[0] : llvm::concatenateVectors(b, parts);
    b.write(result, b.CreateBitCast(all, getTypeLike(b.getInt16Ty(), x)));
  };
  // The classes of VFPCLASSPS: both kinds of NaN, and subnormal numbers.
  constexpr int kSpecial = 0xa1;
  Reg special = b.getInt16(0);
  for (unsigned lane = 0; mayBeSpecial && lane < width; lane += kLanes)
    special = b.CreateOr(
        special,
        b.CreateBitCast(
            b.CreateIntrinsic(Intrinsic::x86_avx512_fpclass_ps_512,
                              {b.slice(x, lane, kLanes), b.getInt32(kSpecial)}),
            b.getInt16Ty()));
  b.emitIf(
      b.CreateIsNull(special), convert,
      [&] {
        b.write(result,
                emitNarrow(b, x, FloatFormat::BF16, Rounding::NearestEven));
      },
      /*isLikely=*/true);
  return b.read(result);
}

/// Rounds what `op` has computed to the type of its result.
static Reg roundResult(Kernel &k, Operation *op, Reg x, unsigned width) {
  Type element = getElementTypeOrSelf(op->getResult(0));
  bool isFromInteger = isa<arith::SIToFPOp, arith::UIToFPOp>(op);
  bool hasConversion = k.machine.hasHalfDots && k.machine.vectorBytes == 64 &&
                       !k.options.general;
  if (hasConversion && element.isBF16() && width >= 16 &&
      x->getType()->isVectorTy() &&
      x->getType()->getScalarType()->isFloatTy() &&
      (isFromInteger || isa<arith::TruncFOp, tt::FpToFpOp>(op)) &&
      getRounding(op) == Rounding::NearestEven)
    return convertToBF16(k.b, x, /*mayBeSpecial=*/!isFromInteger);
  return roundFloat(k.b, x, element, getRounding(op));
}

Reg emitElementwise(Kernel &k, Operation *op, ArrayRef<Reg> operands) {
  auto &b = k.b;
  Type element = getElementTypeOrSelf(op->getResult(0));
  if (isa<tt::AddPtrOp>(op)) {
    Reg offset = operands[1];
    if (getBits(offset) < 32)
      offset = b.CreateSExt(offset, getTypeLike(b.getInt32Ty(), offset));
    return b.CreateGEP(getMemoryType(b, tt::getPointeeType(element)),
                       operands[0], offset);
  }
  unsigned width = 1;
  for (Reg operand : operands)
    if (auto *vector = dyn_cast<llvm::FixedVectorType>(operand->getType()))
      width = vector->getNumElements();
  auto x =
      llvm::map_to_vector(operands, [&](Reg r) { return b.spread(r, width); });
  if (isa<arith::SelectOp>(op))
    return b.CreateSelect(operands[0], x[1], x[2]);
  if (Reg result = emitOnBits(k, op, x))
    return result;

  for (auto [value, operand] : llvm::zip(x, op->getOperands()))
    value = widenFloat(b, value, operand.getType());
  if (Reg result = emitOnNumbers(k, op, x))
    return isa<FloatType>(element) ? roundResult(k, op, result, width) : result;
  if (auto call = dyn_cast<tt::ExternElementwiseOp>(op))
    k.fail(op) << "has no external function " << call.getSymbol();
  else
    k.fail(op) << "does not support the op " << op->getName().getStringRef();
  return llvm::Constant::getNullValue(getRegisterType(b, element));
}

} // namespace graft::cpu
