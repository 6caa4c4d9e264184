//===- Perturb.cpp - Makes a kernel show its own rounding error -----------===//
//
// Monte Carlo arithmetic. Noise is a hash of the value and the seed, so two
// computations of one value still agree, as they do on a GPU.
//
//===----------------------------------------------------------------------===//

#include "graft/Analysis/ValueFlow.h"
#include "graft/Dialect/TT/Utils.h"
#include "graft/Support/Report.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/Regex.h"

#include <array>
#include <cmath>
#include <set>

namespace graft {
#define GEN_PASS_DECL_PERTURB
#define GEN_PASS_DEF_PERTURB
#include "Passes.h.inc"
} // namespace graft

using namespace mlir;
using graft::withElement;

namespace {

// Amplitudes, in unit roundoffs. They exceed the true bounds, so that a rare
// flip of a comparison or a conversion shows in most runs.
constexpr double kRounded = 4;
constexpr double kRoundedNarrow = 2;
constexpr double kApproximate = 8;
constexpr double kLibrary = 16;
// Tensor cores truncate their sum once for this many products.
constexpr double kProductsPerTruncation = 16;
// Hopper sums fp8 products in about 14 bits.
constexpr double kFp8SumRoundoff = 0x1p-13;

FloatType floatTypeOf(Value value) {
  return dyn_cast<FloatType>(getElementTypeOrSelf(value));
}

bool isNarrow(Value value) { return floatTypeOf(value).getWidth() < 32; }

double roundoff(Value value) {
  return std::ldexp(1.0, -int(floatTypeOf(value).getFPMantissaWidth()));
}

struct Findings {
  bool inexact = false;
  bool undefinedLanes = false;
  bool floatAtomics = false;
  bool makesPointers = false;
  bool takesAddresses = false;
  std::set<std::string> unmodelled;
};

class Perturber {
public:
  Perturber(triton::FuncOp function, uint64_t address, Findings &findings)
      : builder(function.getBody()), loc(function.getLoc()),
        findings(findings) {
    auto field = [&](unsigned index, Type type) -> Value {
      Value where = arith::ConstantIntOp::create(
          builder, loc, int64_t(address + 4 * uint64_t(index)), 64);
      Value pointer =
          make<triton::IntToPtrOp>(triton::PointerType::get(type, 1), where);
      return make<triton::LoadOp>(pointer, triton::CacheModifier::NONE,
                                  triton::EvictionPolicy::NORMAL, false);
    };
    seed = field(0, builder.getI32Type());
    scale = field(1, builder.getF32Type());
    drift = mul(field(2, builder.getF32Type()), scale);
    fill = field(3, builder.getI32Type());
  }

  void visit(Operation *op);

private:
  template <typename Op, typename... Args>
  Value make(Args... args) {
    return Op::create(builder, loc, args...)->getResult(0);
  }
  Value mul(Value x, Value y) { return make<arith::MulFOp>(x, y); }
  Value add(Value x, Value y) { return make<arith::AddFOp>(x, y); }
  Value abs(Value x) { return make<math::AbsFOp>(x); }

  Value splat(Value scalar, Value like) {
    if (!isa<ShapedType>(like.getType()))
      return scalar;
    return make<triton::SplatOp>(withElement(like.getType(), scalar.getType()),
                                 scalar);
  }
  Value number(double value, Value like) {
    TypedAttr attribute = builder.getFloatAttr(floatTypeOf(like), value);
    return splat(make<arith::ConstantOp>(attribute), like);
  }
  Value word(uint32_t value, Value like) {
    TypedAttr attribute = builder.getI32IntegerAttr(int32_t(value));
    return splat(make<arith::ConstantOp>(attribute), like);
  }
  Value times(Value x, double factor) { return mul(x, number(factor, x)); }

  Value convert(Value value, FloatType to) {
    FloatType from = floatTypeOf(value);
    Type type = withElement(value.getType(), to);
    if (from == to)
      return value;
    if (from.getWidth() == 8)
      return make<triton::FpToFpOp>(type, value, triton::RoundingModeAttr());
    if (from.getWidth() < to.getWidth())
      return make<arith::ExtFOp>(type, value);
    return make<arith::TruncFOp>(type, value);
  }
  Value widen(Value x) {
    return isNarrow(x) ? convert(x, builder.getF32Type()) : x;
  }
  Value bitcast(Value x, Type element) {
    return make<arith::BitcastOp>(withElement(x.getType(), element), x);
  }
  Value setting(Value scalar, Value like) {
    return splat(convert(scalar, floatTypeOf(like)), like);
  }

  /// Uniform in [-scale, scale]. `x` is at least 32 bits wide.
  Value noise(Value x, uint32_t salt = 0) {
    FloatType f32 = builder.getF32Type();
    Value hash = bitcast(convert(x, f32), builder.getI32Type());
    hash = make<arith::XOrIOp>(hash, splat(seed, x));
    if (salt)
      hash = make<arith::AddIOp>(hash, word(salt * 0x632be5ab, x));
    hash = make<arith::MulIOp>(hash, word(0x9e3779b1, x));
    Value high = make<arith::ShRUIOp>(hash, word(15, x));
    hash = make<arith::XOrIOp>(hash, high);
    hash = make<arith::MulIOp>(hash, word(0x85ebca6b, x));
    Value uniform = make<arith::SIToFPOp>(x.getType(), hash);
    return mul(times(uniform, 0x1p-31), setting(scale, x));
  }

  Value scaleBy(Value x, Value error) {
    return mul(x, add(number(1, x), error));
  }

  Value withRelativeError(Value x, double bound, uint32_t salt = 0) {
    Value wide = widen(x);
    return convert(scaleBy(wide, times(noise(wide, salt), bound)),
                   floatTypeOf(x));
  }

  Value withAbsoluteError(Value x, Value bound) {
    Value wide = widen(x);
    Value finite = make<arith::CmpFOp>(arith::CmpFPredicate::OLT, bound,
                                       number(HUGE_VAL, bound));
    Value noisy = add(wide, mul(bound, noise(add(wide, bound))));
    return convert(make<arith::SelectOp>(finite, noisy, wide), floatTypeOf(x));
  }

  double roundingBound(Value x) {
    return (isNarrow(x) ? kRoundedNarrow : kRounded) * roundoff(x);
  }

  /// Approximate instructions may flush subnormals; here, in half the runs.
  Value maybeFlush(Value x) {
    if (!floatTypeOf(x).isF32())
      return x;
    Value flushes =
        make<arith::CmpFOp>(arith::CmpFPredicate::OGT, drift, number(0, drift));
    Value limit = make<arith::SelectOp>(flushes, number(0x1p-126, drift),
                                        number(0, drift));
    Value tiny =
        make<arith::CmpFOp>(arith::CmpFPredicate::OLT, abs(x), splat(limit, x));
    return make<arith::SelectOp>(tiny, number(0, x), x);
  }

  void replace(Value value, function_ref<Value(Value)> change) {
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(value.getUses()));
    builder.setInsertionPointAfterValue(value);
    Value changed = change(value);
    for (OpOperand *use : uses)
      use->set(changed);
    findings.inexact = true;
  }

  void perturbOperands(Operation *op) {
    builder.setInsertionPoint(op);
    for (OpOperand &use : op->getOpOperands())
      if (floatTypeOf(use.get()))
        use.set(withRelativeError(use.get(), roundingBound(use.get())));
  }

  void approximate(Operation *op, double amplitude) {
    replace(op->getResult(0), [&](Value x) {
      double bound = isNarrow(x) ? roundingBound(x) : amplitude * roundoff(x);
      return maybeFlush(withRelativeError(x, bound));
    });
  }

  void visitProduct(arith::MulFOp product);
  void visitLibraryCall(triton::ExternElementwiseOp call);
  void visitSum(Operation *op, int64_t axis);
  void visitDot(triton::DotOp dot);
  void visitScaledDot(triton::DotScaledOp dot);
  void visitAtomic(triton::AtomicRMWOp atomic);
  void visitLoad(triton::LoadOp load);
  Value withTf32Error(Value x);
  Value withDotError(Value d, Value magnitudes, double unit, double depth,
                     double bound);
  Value withoutSigns(Value operand, triton::ScaleDotElemType format);

  OpBuilder builder;
  Location loc;
  Findings &findings;
  Value seed, scale, drift, fill;
};

/// A GPU may fuse a product into a sum, unrounded, so there it does not cancel
/// with an equal value. Each side of a sum gets noise of its own.
void Perturber::visitProduct(arith::MulFOp product) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(product->getUses()));
  builder.setInsertionPointAfter(product);
  std::array<Value, 3> versions;
  for (OpOperand *use : uses) {
    bool mayFuse = isa<arith::AddFOp, arith::SubFOp>(use->getOwner());
    uint32_t salt = mayFuse ? 1 + use->getOperandNumber() : 0;
    if (!versions[salt])
      versions[salt] = withRelativeError(product, roundingBound(product), salt);
    use->set(versions[salt]);
  }
  findings.inexact = true;
}

void Perturber::visitLibraryCall(triton::ExternElementwiseOp call) {
  static const llvm::Regex exact(
      "_(floor|ceil|trunc|rint|nearbyint|round|fmod|remainder|copysign|fabs|"
      "fmin|fmax|ldexp|scalbn|logb|nextafter|saturate)(f|_f[0-9]+)?$|_as_|"
      "_r[nzud]$");
  StringRef symbol = call.getSymbol();
  if (!floatTypeOf(call.getResult()) || exact.match(symbol))
    return;
  approximate(call, kLibrary);
  if (!symbol.contains("fast") && !symbol.contains("native"))
    return;
  perturbOperands(call);
  if (symbol.contains("exp") || symbol.contains("div"))
    return;
  double bound = symbol.contains("tanh") ? 0x1p-10 : 0x1p-20;
  replace(call.getResult(), [&](Value x) {
    return withAbsoluteError(x, number(bound, widen(x)));
  });
}

/// A wide sum, which is bounded in any order by the sum of its magnitudes.
bool isPlainSum(Operation *op) {
  if (!isa<triton::ReduceOp, triton::ScanOp>(op) || op->getNumOperands() != 1)
    return false;
  Block &body = op->getRegion(0).front();
  return body.getOperations().size() == 2 && isa<arith::AddFOp>(body.front()) &&
         !isNarrow(op->getResult(0));
}

void Perturber::visitSum(Operation *op, int64_t axis) {
  if (!isPlainSum(op)) {
    // The combiner gets its own noise, but only for the order that the CPU has.
    auto rounds = [](Operation &inner) {
      return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(inner);
    };
    if (op->getNumOperands() == 1 &&
        llvm::any_of(op->getRegion(0).front(), rounds))
      perturbOperands(op);
    return;
  }
  Value terms = op->getOperand(0);
  auto length = double(cast<ShapedType>(terms.getType()).getDimSize(axis));
  replace(op->getResult(0), [&](Value sum) {
    Value magnitudes = abs(terms);
    Operation *total = builder.clone(*op);
    total->setOperand(0, magnitudes);
    double growth = std::max(1.0, std::sqrt(length) / 8);
    return withAbsoluteError(
        sum, times(total->getResult(0), roundingBound(sum) * growth));
  });
}

/// In proportion to the bits that tf32 drops, so exact inputs stay exact.
Value Perturber::withTf32Error(Value x) {
  Value bits = bitcast(x, builder.getI32Type());
  Value kept = bitcast(make<arith::AndIOp>(bits, word(0xffffe000, x)),
                       builder.getF32Type());
  Value dropped = make<arith::SubFOp>(x, kept);
  Value noisy = add(x, mul(dropped, add(noise(x), setting(drift, x))));
  Value exact = make<arith::CmpFOp>(arith::CmpFPredicate::OEQ, x, kept);
  return make<arith::SelectOp>(exact, x, noisy);
}

/// `unit` is the accumulator's roundoff, and `bound` the error in proportion to
/// the sum of the terms' `magnitudes`.
Value Perturber::withDotError(Value d, Value magnitudes, double unit,
                              double depth, double bound) {
  double bias = unit * std::max(2.0, depth / kProductsPerTruncation);
  Value biased = scaleBy(widen(d), times(setting(drift, magnitudes), bias));
  return convert(withAbsoluteError(biased, times(magnitudes, bound)),
                 floatTypeOf(d));
}

/// At low precision the worst case would excuse anything; take the likely one.
double dotBound(double unit, double depth) {
  return kRounded * unit / (unit > 0x1p-20 ? std::sqrt(depth) : 1);
}

void Perturber::visitDot(triton::DotOp dot) {
  if (!floatTypeOf(dot.getD()))
    return;
  Value a = dot.getA(), b = dot.getB();
  auto depth = double(cast<ShapedType>(a.getType()).getShape().back());
  double unit = roundoff(dot.getD());
  if (floatTypeOf(a).getWidth() == 8)
    unit = std::max(unit, kFp8SumRoundoff);
  double bound = dotBound(unit, depth);
  builder.setInsertionPoint(dot);
  if (floatTypeOf(a).isF32()) {
    triton::InputPrecision precision = dot.getInputPrecision();
    if (precision == triton::InputPrecision::TF32) {
      dot.getAMutable().set(withTf32Error(a));
      dot.getBMutable().set(withTf32Error(b));
    } else if (precision != triton::InputPrecision::IEEE) {
      bool isCoarse = stringifyEnum(precision) == "bf16x3";
      bound = isCoarse ? 0x1p-15 : 0x1p-20;
    }
  }
  replace(dot.getD(), [&](Value d) {
    Value c = abs(widen(dot.getC()));
    Value left = abs(convert(a, floatTypeOf(c)));
    Value right = abs(convert(b, floatTypeOf(c)));
    Value magnitudes = make<triton::DotOp>(c.getType(), left, right, c,
                                           triton::InputPrecision::IEEE, 0u);
    return withDotError(d, magnitudes, unit, depth, bound);
  });
}

Value Perturber::withoutSigns(Value operand, triton::ScaleDotElemType format) {
  unsigned width = getElementTypeOrSelf(operand).getIntOrFloatBitWidth();
  Type integer = builder.getIntegerType(width);
  // A byte holds two numbers of four bits.
  APInt mask = format == triton::ScaleDotElemType::E2M1
                   ? APInt(width, 0x77)
                   : APInt::getSignedMaxValue(width);
  Value bits =
      make<triton::BitcastOp>(withElement(operand.getType(), integer), operand);
  Value kept = arith::ConstantIntOp::create(builder, loc, integer, mask);
  bits = make<arith::AndIOp>(bits, splat(kept, bits));
  return make<triton::BitcastOp>(operand.getType(), bits);
}

/// Scaling is exact, so this rounds as a dot of the scaled operands does.
void Perturber::visitScaledDot(triton::DotScaledOp dot) {
  using Format = triton::ScaleDotElemType;
  Format left = dot.getAElemType(), right = dot.getBElemType();
  if ((left == Format::FP16 || right == Format::FP16) &&
      (dot.getAScale() || dot.getBScale()))
    findings.unmodelled.insert(
        "a GPU may scale the operands of its dot_scaled in float16");
  auto isWide = [](Format it) {
    return it == Format::FP16 || it == Format::BF16;
  };
  double unit = roundoff(dot.getD());
  if (!isWide(left) && !isWide(right))
    unit = std::max(unit, kFp8SumRoundoff);
  bool isPacked = left == Format::E2M1 && dot.getLhsKPack();
  auto depth = double(dot.getA().getType().getShape().back() << isPacked);
  replace(dot.getD(), [&](Value d) {
    Value a = withoutSigns(dot.getA(), left);
    Value b = withoutSigns(dot.getB(), right);
    Value c = abs(dot.getC());
    auto total = cast<triton::DotScaledOp>(builder.clone(*dot));
    total.getAMutable().set(a);
    total.getBMutable().set(b);
    total.getCMutable().set(c);
    return withDotError(d, widen(total.getD()), unit, depth,
                        dotBound(unit, depth));
  });
}

void Perturber::visitAtomic(triton::AtomicRMWOp atomic) {
  if (!atomic->use_empty() || atomic.getAtomicRmwOp() == triton::RMWOp::XCHG)
    findings.unmodelled.insert("it depends on the order of its atomics");
  if (atomic.getAtomicRmwOp() != triton::RMWOp::FADD)
    return;
  findings.inexact = findings.floatAtomics = true;
  // Each addition rounds at the size of the running total.
  builder.setInsertionPointAfter(atomic);
  Value term = widen(atomic.getVal());
  Value size = add(abs(widen(atomic.getResult())), abs(term));
  Value error = mul(times(size, roundingBound(atomic.getVal())), noise(size));
  error = convert(error, floatTypeOf(atomic.getVal()));
  cast<triton::AtomicRMWOp>(builder.clone(*atomic)).getValMutable().set(error);
}

void Perturber::visitLoad(triton::LoadOp load) {
  if (!load.getMask() || load.getOther())
    return;
  builder.setInsertionPoint(load);
  Type element = getElementTypeOrSelf(load.getType());
  if (!element.isIntOrFloat())
    return;
  findings.undefinedLanes = true;
  unsigned width = element.getIntOrFloatBitWidth();
  Type integer = builder.getIntegerType(width);
  Value bits = fill;
  if (width < 32)
    bits = make<arith::TruncIOp>(integer, fill);
  else if (width > 32)
    bits = make<arith::ExtUIOp>(integer, fill);
  if (isa<FloatType>(element)) {
    // Fills 1, 2 and 3 become a large number, its negative, and NaN.
    auto constant = [&](uint64_t value) -> Value {
      return arith::ConstantIntOp::create(builder, loc, integer,
                                          APInt(width, value));
    };
    uint64_t sign = uint64_t(1) << (width - 1), large = (sign >> 3) * 5;
    Value chosen = constant(0);
    const uint64_t fills[] = {large, large | sign, sign - 1};
    for (auto [index, value] : llvm::enumerate(fills)) {
      Value is = make<arith::CmpIOp>(arith::CmpIPredicate::eq, bits,
                                     constant(index + 1));
      chosen = make<arith::SelectOp>(is, constant(value), chosen);
    }
    bits = make<triton::BitcastOp>(element, chosen);
  }
  load.getOtherMutable().assign(splat(bits, load.getResult()));
}

/// Adding zero is exact, and so is Triton's negation, which subtracts from it.
bool addsZero(Operation *op) {
  auto isZero = [](Value value) {
    if (auto splat = value.getDefiningOp<triton::SplatOp>())
      value = splat.getSrc();
    return matchPattern(value, m_AnyZeroFloat());
  };
  return isa<arith::AddFOp, arith::SubFOp>(op) &&
         llvm::any_of(op->getOperands(), isZero);
}

bool mayReorder(Operation *op) {
  auto reshape = dyn_cast<triton::ReshapeOp>(op);
  if (!isa<triton::CatOp>(op) && !(reshape && reshape.getAllowReorder()))
    return false;
  return !llvm::all_of(op->getUsers(),
                       llvm::IsaPred<triton::ReduceOp, triton::HistogramOp>);
}

/// Whether an address has any effect but as a pointer again.
bool isSeenAsNumber(Value address) {
  llvm::SetVector<Value> derived;
  derived.insert(address);
  for (size_t next = 0; next < derived.size(); ++next) {
    for (OpOperand &use : Value(derived[next]).getUses()) {
      Operation *user = use.getOwner();
      if (SmallVector<Value> passed = graft::getOutgoing(use); !passed.empty())
        derived.insert_range(passed);
      else if (!isMemoryEffectFree(user) || user->getNumResults() == 0)
        return true;
      else if (!isa<triton::IntToPtrOp>(user))
        derived.insert_range(user->getResults());
    }
  }
  return false;
}

void Perturber::visit(Operation *op) {
  loc = op->getLoc();
  if (auto product = dyn_cast<arith::MulFOp>(op)) {
    visitProduct(product);
  } else if (isa<arith::AddFOp, arith::SubFOp, math::FmaOp>(op)) {
    if (!isPlainSum(op->getParentOp()) && !addsZero(op))
      replace(op->getResult(0),
              [&](Value x) { return withRelativeError(x, roundingBound(x)); });
  } else if (isa<math::ExpOp>(op)) {
    // It is exp2 of a rounded product.
    perturbOperands(op);
    approximate(op, kApproximate);
  } else if (isa<arith::DivFOp, triton::ApproxDivFOp, math::Exp2Op, math::LogOp,
                 math::Log2Op, math::SinOp, math::CosOp, math::ErfOp,
                 math::SqrtOp, math::RsqrtOp>(op)) {
    approximate(op, kApproximate);
  } else if (auto call = dyn_cast<triton::ExternElementwiseOp>(op)) {
    visitLibraryCall(call);
  } else if (auto reduce = dyn_cast<triton::ReduceOp>(op)) {
    visitSum(op, reduce.getAxis());
  } else if (auto scan = dyn_cast<triton::ScanOp>(op)) {
    visitSum(op, scan.getAxis());
  } else if (auto dot = dyn_cast<triton::DotOp>(op)) {
    visitDot(dot);
  } else if (auto scaled = dyn_cast<triton::DotScaledOp>(op)) {
    visitScaledDot(scaled);
  } else if (auto atomic = dyn_cast<triton::AtomicRMWOp>(op)) {
    visitAtomic(atomic);
  } else if (auto load = dyn_cast<triton::LoadOp>(op)) {
    visitLoad(load);
  } else if (isa<triton::AtomicCASOp>(op)) {
    findings.unmodelled.insert("it depends on the order of its atomics");
  } else if (isa<triton::DescriptorReduceOp, triton::ElementwiseInlineAsmOp>(
                 op)) {
    findings.unmodelled.insert("the rounding of " +
                               op->getName().getStringRef().str() +
                               " is not known");
  } else if (isa<triton::PtrToIntOp>(op) && isSeenAsNumber(op->getResult(0))) {
    findings.unmodelled.insert("they may depend on its tensors' addresses");
  } else if (mayReorder(op)) {
    findings.unmodelled.insert("it lets the compiler reorder a block");
  }
  findings.makesPointers |= isa<triton::IntToPtrOp>(op);
  findings.takesAddresses |= isa<triton::PtrToIntOp>(op);
}

struct Perturb : graft::impl::PerturbBase<Perturb> {
  using PerturbBase::PerturbBase;

  void runOnOperation() override {
    Findings findings;
    for (auto function : getOperation().getOps<triton::FuncOp>()) {
      // Outermost first: a reduction looks at its combiner as it was written.
      SmallVector<Operation *> ops;
      function.walk<WalkOrder::PreOrder>(
          [&](Operation *op) { ops.push_back(op); });
      Perturber perturber(function, address, findings);
      for (Operation *op : ops)
        perturber.visit(op);
    }
    graft::publish("inexact", findings.inexact);
    graft::publish("undefined_lanes", findings.undefinedLanes);
    graft::publish("float_atomics", findings.floatAtomics);
    graft::publish("foreign_pointers",
                   findings.makesPointers && !findings.takesAddresses);
    graft::publish("unmodelled", llvm::json::Array(findings.unmodelled));
  }
};

} // namespace
