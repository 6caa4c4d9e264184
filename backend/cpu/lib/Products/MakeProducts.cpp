//===- MakeProducts.cpp - Gives dots to the launcher ----------------------===//

#include "NativeCall.h"
#include "Prepare/Builders.h"
#include "Prepare/Passes.h"
#include "Products/Demand.h"
#include "Products/Lifetimes.h"
#include "Products/ProductOps.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace graft::cpu {

/// A single dot of floats with fewer products is quicker in the kernel's own
/// code.
constexpr int64_t kMinProducts = 32 * 32 * 32;

constexpr size_t kTypeFields = sizeof(ProductType) / sizeof(int32_t);

ProductType getProductType(Operation *begin) {
  std::array<int32_t, kTypeFields> fields{};
  llvm::copy(begin->getAttrOfType<DenseI32ArrayAttr>(kTypeAttr).asArrayRef(),
             fields.begin());
  return llvm::bit_cast<ProductType>(fields);
}

bool fitsProduct(tt::DotOp dot) {
  ArrayRef<int64_t> shape = getShape(dot);
  Type sum = getElementTypeOrSelf(dot);
  // A call of a library may move the scratch memory that a product points into.
  return shape.size() == 2 && shape[1] >= kMaxLanes &&
         getShape(dot.getA())[1] >= perWord(Element::I8) &&
         (sum.isF32() || (sum.isInteger(32) &&
                          getElementTypeOrSelf(dot.getA()).isInteger(8))) &&
         !dot->getParentOfType<tt::FuncOp>()
              .walk([](Operation *op) {
                return WalkResult(failure(isNativeCall(op)));
              })
              .wasInterrupted();
}

namespace {
/// An operand of a dot, before it was transposed and widened.
struct Source {
  explicit Source(Value operand);
  bool isByteFloat() const {
    return getElementTypeOrSelf(block).getIntOrFloatBitWidth() == 8 &&
           isa<FloatType>(getElementTypeOrSelf(block));
  }
  /// Whether the kernel gave the dot numbers that bf16 holds.
  bool fitsHalves() const {
    return wasNarrow && (isByteFloat() || getElementTypeOrSelf(block).isBF16());
  }

  Value block;
  bool isTransposed = false;
  bool wasNarrow = false;
};

/// A dot, and what is decided before any dot is replaced.
struct Candidate {
  tt::DotOp dot;
  /// The dot, or the outermost loop whose trips only add it to `addend`.
  Operation *span;
  Value addend, result;
  /// The rows and the columns that are needed.
  std::array<Value, 2> demands;
};
} // namespace

Source::Source(Value operand) : block(operand) {
  while (Operation *op = block.getDefiningOp()) {
    if (auto trans = dyn_cast<tt::TransOp>(op))
      isTransposed ^= trans.getOrder()[0] == 1;
    else if (isa<tt::FpToFpOp, arith::ExtFOp>(op) &&
             getElementTypeOrSelf(block).isF32() &&
             getElementTypeOrSelf(op->getOperand(0)).getIntOrFloatBitWidth() <
                 32)
      wasNarrow = op->hasAttr(kWidenedAttr);
    else
      break;
    block = op->getOperand(0);
  }
}

static Candidate findSpan(tt::DotOp dot) {
  Candidate found{dot, dot, dot.getC(), dot, {}};
  while (auto loop = dyn_cast<scf::ForOp>(found.span->getParentOp())) {
    auto carried = dyn_cast<BlockArgument>(found.addend);
    if (!carried || carried.getOwner() != loop.getBody() ||
        !carried.hasOneUse() || !found.result.hasOneUse() ||
        loop.getTiedLoopYieldedValue(carried)->get() != found.result)
      break;
    found = {dot,
             loop,
             loop.getTiedLoopInit(carried)->get(),
             loop.getTiedLoopResult(carried),
             {}};
  }
  return found;
}

static Element describeElement(Value block) {
  Type type = getElementTypeOrSelf(block);
  return type.isF32()    ? Element::F32
         : type.isF16()  ? Element::F16
         : type.isBF16() ? Element::BF16
                         : Element::I8;
}

#define GEN_PASS_DEF_MAKEPRODUCTS
#include "Passes.h.inc"

namespace {
struct MakeProductsPass : impl::MakeProductsBase<MakeProductsPass> {
  using MakeProductsBase::MakeProductsBase;
  void runOnOperation() override;

private:
  Element chooseWord(tt::DotOp dot) const;
  Unit chooseUnit(tt::DotOp dot) const;
  void replace(const Candidate &candidate, Lifetimes &lifetimes);
};
} // namespace

Element MakeProductsPass::chooseWord(tt::DotOp dot) const {
  if (!getElementTypeOrSelf(dot).isF32())
    return Element::I8;
  return halfDots && Source(dot.getA()).fitsHalves() &&
                 Source(dot.getB()).fitsHalves()
             ? Element::BF16
             : Element::F32;
}

Unit MakeProductsPass::chooseUnit(tt::DotOp dot) const {
  bool suitsTiles =
      chooseWord(dot) != Element::F32 && getShape(dot)[0] >= kMaxLanes;
  return unit == Unit::Amx && !suitsTiles ? Unit::Avx512 : Unit(unit);
}

void MakeProductsPass::replace(const Candidate &candidate,
                               Lifetimes &lifetimes) {
  auto [dot, span, addend, result, demands] = candidate;
  ImplicitLocOpBuilder b(dot.getLoc(), dot);
  ArrayRef<int64_t> shape = getShape(dot);
  ProductType type{chooseUnit(dot),
                   chooseWord(dot),
                   static_cast<int32_t>(shape[0]),
                   static_cast<int32_t>(shape[1]),
                   static_cast<int32_t>(getShape(dot.getA())[1]),
                   /*isLong=*/span != dot,
                   {},
                   {}};
  SmallVector<Value> operands;
  SmallVector<int64_t> lives;
  for (Side side : {kLeft, kRight}) {
    Source source(dot->getOperand(side));
    if (source.isByteFloat())
      source.block = convertFloat(
          b, source.block,
          type.word == Element::BF16 ? b.getBF16Type() : Type(b.getF32Type()));
    operands.push_back(source.block);
    type.elements[side] = describeElement(source.block);
    type.isAlongDepth[side] = (side == kLeft) != source.isTransposed;
    auto load = source.block.getDefiningOp<tt::LoadOp>();
    lives.push_back(static_cast<int64_t>(
        load && load->getBlock() == dot->getBlock() ? lifetimes.find(load, span)
                                                    : Lifetime::Call));
  }
  if (type.word == Element::BF16)
    dot.emitRemark("this dot uses the processor's bf16 instructions, which "
                   "take subnormal numbers as zero");

  auto create = [&](StringRef name, ValueRange given, TypeRange types) {
    return b.OpBuilder::create(OperationState(b.getLoc(), name, given, types));
  };
  // An earlier dot's sums may have replaced it.
  addend = span == dot ? dot.getC()
                       : cast<scf::ForOp>(span)
                             .getTiedLoopInit(cast<OpResult>(result))
                             ->get();
  bool isZero =
      matchPattern(addend, m_PosZeroFloat()) || matchPattern(addend, m_Zero());
  b.setInsertionPoint(span);
  Value sums = create(kSumsOp, isZero ? ValueRange() : addend, dot.getType())
                   ->getResult(0);
  for (auto [demand, extent] : llvm::zip(demands, shape))
    if (!demand)
      demand = createInteger(b, b.getI32Type(), extent);
  Operation *begin =
      create(kBeginOp, {sums, demands[0], demands[1]},
             RankedTensorType::get(productBytes(type), b.getI8Type()));
  begin->setAttr(kTypeAttr,
                 b.getDenseI32ArrayAttr(
                     llvm::bit_cast<std::array<int32_t, kTypeFields>>(type)));

  b.setInsertionPoint(dot);
  operands.append({begin->getResult(0), sums, demands[0], demands[1]});
  Operation *factors = create(kFactorsOp, operands, {});
  factors->setAttr(kLifetimesAttr, b.getDenseI64ArrayAttr(lives));
  result.replaceAllUsesWith(sums);
  if (type.isLong) {
    b.setInsertionPointAfter(span);
    create(kFinishOp, {begin->getResult(0), sums}, {});
    dot.replaceAllUsesWith(dot.getC());
  }
  dot.erase();
}

void MakeProductsPass::runOnOperation() {
  tt::FuncOp kernel = getOperation();
  SmallVector<Candidate> candidates;
  kernel.walk([&](tt::DotOp dot) {
    if (unit != Unit::None && fitsProduct(dot))
      candidates.push_back(findSpan(dot));
  });
  if (candidates.empty())
    return;
  for (Candidate &candidate : candidates)
    for (unsigned dim : {0, 1})
      candidate.demands[dim] = emitDemand(candidate.dot, dim, candidate.span);
  Lifetimes lifetimes(kernel);
  for (Candidate &candidate : candidates) {
    tt::DotOp dot = candidate.dot;
    if (candidate.span != dot || chooseWord(dot) != Element::F32 ||
        llvm::product_of(getShape(dot)) * getShape(dot.getA())[1] >=
            kMinProducts)
      replace(candidate, lifetimes);
  }
  lifetimes.noteStores();

  // This drops what loops no longer carry, and the conversions that are dead.
  RewritePatternSet patterns(&getContext());
  scf::ForOp::getCanonicalizationPatterns(patterns, &getContext());
  (void)applyPatternsGreedily(
      kernel, std::move(patterns),
      GreedyRewriteConfig().setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Normal));
}

} // namespace graft::cpu
