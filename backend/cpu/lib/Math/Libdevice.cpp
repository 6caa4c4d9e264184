//===- Libdevice.cpp - NVIDIA's and AMD's device libraries ----------------===//

#include "Formula.h"
#include "Math.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"

using namespace graft::cpu;
using namespace graft::cpu::math;
using llvm::RoundingMode;
using llvm::StringRef;
namespace Intrinsic = llvm::Intrinsic;

namespace {

using Operands = llvm::ArrayRef<Formula>;
using Result = std::optional<Formula>;

bool allFloats(Operands x, size_t count) {
  return x.size() == count && x[0].isFloat() &&
         llvm::all_of(x, [&](Formula y) { return y.type() == x[0].type(); });
}

bool allIntegers(Operands x, size_t count) {
  return x.size() == count && !x[0].isFloat() &&
         llvm::all_of(x, [&](Formula y) { return y.type() == x[0].type(); });
}

/// Runs one constrained intrinsic with the processor's rounding mode changed.
/// It gets a function of its own, so that no other arithmetic can move in.
Formula withRounding(Intrinsic::ID id, Operands operands, llvm::Type *type,
                     RoundingMode mode) {
  llvm::IRBuilderBase &outer = *operands[0].builder;
  llvm::Function *caller = outer.GetInsertBlock()->getParent();
  llvm::SmallVector<llvm::Value *> values;
  llvm::SmallVector<llvm::Type *> types;
  for (Formula operand : operands) {
    values.push_back(operand.value);
    types.push_back(operand.type());
  }
  auto *helper = llvm::Function::Create(
      llvm::FunctionType::get(type, types, false),
      llvm::Function::InternalLinkage, "directed", caller->getParent());
  for (auto kind : {llvm::Attribute::NoInline, llvm::Attribute::NoUnwind,
                    llvm::Attribute::StrictFP})
    helper->addFnAttr(kind);
  // Vectors are passed by rules that depend on these.
  for (StringRef name : {"target-cpu", "target-features", "prefer-vector-width",
                         "min-legal-vector-width"})
    if (caller->hasFnAttribute(name))
      helper->addFnAttr(caller->getFnAttribute(name));

  llvm::IRBuilder<> body(
      llvm::BasicBlock::Create(outer.getContext(), "", helper));
  body.setIsFPConstrained(true);
  llvm::Value *previous = body.CreateIntrinsic(Intrinsic::get_rounding, {});
  body.CreateIntrinsic(Intrinsic::set_rounding, {body.getInt32(int(mode))});
  llvm::SmallVector<llvm::Type *> overloads{type};
  if (types[0] != type)
    overloads.push_back(types[0]);
  llvm::Value *result = body.CreateConstrainedFPCall(
      Intrinsic::getOrInsertDeclaration(caller->getParent(), id, overloads),
      llvm::SmallVector<llvm::Value *>(
          llvm::make_pointer_range(helper->args())));
  body.CreateIntrinsic(Intrinsic::set_rounding, {previous});
  body.CreateRet(result);
  return {outer, outer.CreateCall(helper, values)};
}

Formula toInteger(Formula x, llvm::Type *type, bool isSigned) {
  return x.with(emitSaturatingCast(*x.builder, x.value, type, isSigned));
}

/// "float2uint", "ll2double" and the like.
Result emitConversion(StringRef name, Formula x, llvm::Type *type,
                      RoundingMode mode) {
  auto [from, to] = name.split('2');
  auto isFloat = [](StringRef n) { return n == "float" || n == "double"; };
  if (isFloat(from) != x.isFloat() || isFloat(to) != type->isFPOrFPVectorTy() ||
      (!isFloat(from) && !isFloat(to)))
    return std::nullopt;
  if (!isFloat(to)) {
    Intrinsic::ID round =
        mode == RoundingMode::TowardZero       ? Intrinsic::trunc
        : mode == RoundingMode::TowardNegative ? Intrinsic::floor
        : mode == RoundingMode::TowardPositive ? Intrinsic::ceil
                                               : Intrinsic::rint;
    return toInteger(x.call(round), type, !to.starts_with("u"));
  }
  bool isUnsigned = from.starts_with("u");
  if (mode == RoundingMode::NearestTiesToEven)
    return isUnsigned ? x.with(x.builder->CreateUIToFP(x.value, type))
                      : x.toFloat(type->getScalarSizeInBits());
  if (x.isFloat() && x.width() <= type->getScalarSizeInBits())
    return std::nullopt;
  return withRounding(x.isFloat()  ? Intrinsic::experimental_constrained_fptrunc
                      : isUnsigned ? Intrinsic::experimental_constrained_uitofp
                                   : Intrinsic::experimental_constrained_sitofp,
                      x, type, mode);
}

/// "fadd", "dsqrt", "fmaf" and the like, which name their rounding.
Result emitRounded(StringRef name, Operands x, llvm::Type *type,
                   RoundingMode mode) {
  if (name.contains('2'))
    return x.size() == 1 ? emitConversion(name, x[0], type, mode)
                         : std::nullopt;
  const bool nearest = mode == RoundingMode::NearestTiesToEven;
  if (name.starts_with("fma") && allFloats(x, 3))
    return nearest ? fma(x[0], x[1], x[2])
                   : withRounding(Intrinsic::experimental_constrained_fma, x,
                                  x[0].type(), mode);
  name = name.substr(1);
  if (name == "rsqrt" && allFloats(x, 1))
    return (1 / sqrt(x[0].toFloat(64))).toFloat(x[0].width());
  if (name == "rcp" && allFloats(x, 1))
    return emitRounded("fdiv", {x[0].like(1), x[0]}, type, mode);
  if (name == "sqrt" && allFloats(x, 1))
    return nearest ? sqrt(x[0])
                   : withRounding(Intrinsic::experimental_constrained_sqrt, x,
                                  x[0].type(), mode);
  using Op = llvm::Instruction;
  static const std::tuple<StringRef, Op::BinaryOps, Intrinsic::ID> binaries[] =
      {{"add", Op::FAdd, Intrinsic::experimental_constrained_fadd},
       {"sub", Op::FSub, Intrinsic::experimental_constrained_fsub},
       {"mul", Op::FMul, Intrinsic::experimental_constrained_fmul},
       {"div", Op::FDiv, Intrinsic::experimental_constrained_fdiv}};
  for (auto [binaryName, opcode, constrained] : binaries)
    if (name == binaryName && allFloats(x, 2))
      return nearest ? x[0].binary(opcode, x[1])
                     : withRounding(constrained, x, x[0].type(), mode);
  return std::nullopt;
}

Formula countZeros(Intrinsic::ID id, Formula x) {
  return x.with(
      x.builder->CreateBinaryIntrinsic(id, x.value, x.builder->getFalse()));
}

Formula permuteBytes(Formula x, Formula y, Formula selectors) {
  Formula bytes = y.resized(64) << 32 | x.resized(64);
  Formula result = x.like(0);
  for (int i = 0; i < 4; ++i) {
    Formula shift = ((selectors >> 4 * i & 7) << 3).resized(64);
    result = result | ((bytes >> shift).resized(x.width()) & 0xff) << 8 * i;
  }
  return result;
}

Result emitInteger(StringRef name, Operands x) {
  if (allIntegers(x, 1)) {
    name.consume_back("ll");
    if (name == "clz")
      return countZeros(Intrinsic::ctlz, x[0]);
    if (name == "ffs")
      return select(x[0] == 0, 0, countZeros(Intrinsic::cttz, x[0]) + 1);
    if (name == "popc" || name == "popcount")
      return x[0].call(Intrinsic::ctpop);
    if (name == "brev")
      return x[0].call(Intrinsic::bitreverse);
    if (name == "abs" || name == "llabs" || name == "iabs")
      return select(x[0] < 0, x[0].like(0) - x[0], x[0]);
    if (name.contains("_as_") && x[0].width() >= 32)
      return x[0].bitsAsFloat();
    return std::nullopt;
  }
  const bool isSigned = !name.consume_front("u");
  const int width = x[0].width();
  auto wide = [&](int i) { return x[i].resized(2 * width, isSigned); };
  if (allIntegers(x, 2)) {
    if (name == "mulhi" || name == "mul64hi")
      return wide(0) * wide(1) >> width;
    if (name == "mul24")
      return x[0].resized(24).resized(32, isSigned) *
             x[1].resized(24).resized(32, isSigned);
    if (name == "hadd" || name == "rhadd")
      return (wide(0) + wide(1) + int(name == "rhadd")) >> 1;
    if (name == "hiloint2double")
      return (x[0].resized(64) << 32 | x[1].resized(64)).bitsAsFloat();
  }
  if (allIntegers(x, 3)) {
    if (name == "sad")
      return select(wide(0) < wide(1), x[1] - x[0], x[0] - x[1]) + x[2];
    if (name == "byte_perm" && width == 32)
      return permuteBytes(x[0], x[1], x[2]);
  }
  return std::nullopt;
}

/// The functions of floats that C's math.h does not have.
Result emitFloatExtra(StringRef name, Operands x, llvm::Type *type) {
  if (name == "fdividef" && allFloats(x, 2))
    return x[0] / x[1];
  if (!allFloats(x, 1))
    return std::nullopt;
  if (name.contains("_as_") || name == "double2loint")
    return x[0].bits();
  if (name == "double2hiint" && !x[0].isSingle())
    return x[0].bits() >> 32;
  if (name == "saturatef")
    return select(x[0] > 0, atMost(x[0], 1), 0);
  if (name == "rcp64h")
    return 1 / x[0];
  name.consume_back("f");
  if ((name == "llrint" || name == "llround") && type->isIntOrIntVectorTy())
    return toInteger(
        x[0].call(name == "llrint" ? Intrinsic::rint : Intrinsic::round), type,
        true);
  return std::nullopt;
}

/// The conversions that triton_graft_cpu emits for a type that MLIR lacks.
Result emitE4M3B15(StringRef name, Operands x) {
  llvm::IRBuilderBase &builder = *x[0].builder;
  if (name == "e4b15_to_float" && allIntegers(x, 1) && x[0].width() == 8)
    return x[0].with(emitWiden(builder, x[0].value, FloatFormat::E4M3B15));
  if (name.consume_front("float_to_e4b15_") && allFloats(x, 1))
    return x[0].with(emitNarrow(builder, x[0].value, FloatFormat::E4M3B15,
                                name == "rz" ? Rounding::TowardZero
                                             : Rounding::NearestEven));
  return std::nullopt;
}

/// Sets the byte at `address`, for coverage. It writes only if the byte is
/// clear, so that threads do not fight over its line of the cache.
Formula emitMark(Formula address) {
  llvm::IRBuilderBase &b = *address.builder;
  llvm::Value *byte = b.CreateIntToPtr(address.value, b.getPtrTy());
  llvm::Value *isClear = b.CreateIsNull(b.CreateLoad(b.getInt8Ty(), byte));
  b.CreateMaskedStore(b.CreateVectorSplat(1, b.getInt8(1)), byte,
                      llvm::Align(1), b.CreateVectorSplat(1, isClear));
  return address;
}

Result emitSymbol(StringRef name, Operands x,
                  llvm::ArrayRef<llvm::Value *> values, llvm::Type *type) {
  if (name == "__graft_mark" && x[0].type()->isIntegerTy(64))
    return emitMark(x[0]);
  if (name.consume_front("__graft_"))
    return emitE4M3B15(name, x);
  if (!name.consume_front("__nv_") && !name.consume_front("__ocml_") &&
      !name.consume_front("__ockl_") && !name.consume_front("__triton_hip_"))
    return std::nullopt;
  // The "fast" functions get the accurate ones, which are within their bounds.
  name.consume_front("fast_");
  auto [stem, suffix] = name.rsplit('_');
  auto mode = llvm::StringSwitch<RoundingMode>(suffix)
                  .Case("rn", RoundingMode::NearestTiesToEven)
                  .Case("rz", RoundingMode::TowardZero)
                  .Case("rd", RoundingMode::TowardNegative)
                  .Case("ru", RoundingMode::TowardPositive)
                  .Default(RoundingMode::Invalid);
  if (mode != RoundingMode::Invalid)
    return emitRounded(stem, x, type, mode);
  if (llvm::is_contained({"f32", "f64", "u32", "u64"}, suffix))
    name = stem;

  if (Result result = emitInteger(name, x))
    return result;
  if (Result result = emitFloatExtra(name, x, type))
    return result;
  // NVIDIA's names may end in a letter for the type, as "sinf" and "isnand" do.
  llvm::Value *value = emitMath(*x[0].builder, name, values);
  if (!value && (name.consume_back("f") || name.consume_back("d")))
    value = emitMath(*x[0].builder, name, values);
  return value ? Result(x[0].with(value)) : std::nullopt;
}

} // namespace

llvm::Value *graft::cpu::emitLibdevice(llvm::IRBuilderBase &builder,
                                       StringRef symbol,
                                       llvm::ArrayRef<llvm::Value *> operands,
                                       llvm::Type *result) {
  auto isSupported = [](llvm::Type *type) {
    type = type->getScalarType();
    return type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy();
  };
  llvm::SmallVector<Formula> lanes;
  for (llvm::Value *operand : operands) {
    if (!isSupported(operand->getType()))
      return nullptr;
    lanes.emplace_back(builder, operand);
  }
  if (lanes.empty() || !isSupported(result))
    return nullptr;
  llvm::Type *type = lanes[0].type()->getWithNewType(result->getScalarType());
  Result value = emitSymbol(symbol, lanes, operands, type);
  if (value && !value->isFloat() && type->isIntOrIntVectorTy())
    value = value->resized(type->getScalarSizeInBits());
  return value && value->type() == type ? value->value : nullptr;
}
