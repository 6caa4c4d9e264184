//===- Alignment.cpp - Predicts where a mask makes an access narrow -------===//
//
// This follows what Triton can deduce from its divisibility hints. It decides
// only whether to split, never what a split computes.
//
//===----------------------------------------------------------------------===//

#include "Split.h"

#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace graft;

static constexpr int64_t kVectorBytes = 16;
static constexpr int kMaxDepth = 12;
static constexpr int64_t kSmallBlock = 256;

static int64_t capped(int64_t divisor) {
  return std::gcd(divisor % kVectorBytes, kVectorBytes);
}

static int64_t hintedDivisor(Attribute hint) {
  if (auto dense = dyn_cast_or_null<DenseIntElementsAttr>(hint))
    return capped((*dense.begin()).getSExtValue());
  auto integer = dyn_cast_or_null<IntegerAttr>(hint);
  return integer ? capped(integer.getInt()) : 1;
}

static int64_t divisorOf(Value value, int depth = 0) {
  APInt constant;
  if (matchPattern(value, m_ConstantInt(&constant)))
    return capped(constant.getSExtValue());
  if (depth > kMaxDepth)
    return 1;
  auto of = [&](Value other) { return divisorOf(other, depth + 1); };
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *owner = argument.getOwner()->getParentOp();
    auto func = dyn_cast<triton::FuncOp>(owner);
    if (func && argument.getOwner()->isEntryBlock())
      return hintedDivisor(
          func.getArgAttr(argument.getArgNumber(), "tt.divisibility"));
    auto loop = dyn_cast<scf::ForOp>(owner);
    if (loop && value == loop.getInductionVar())
      return std::min(of(loop.getLowerBound()), of(loop.getStep()));
    return 1;
  }
  Operation *op = value.getDefiningOp();
  if (Attribute hint = op->getDiscardableAttr("tt.divisibility"))
    return hintedDivisor(hint);
  if (isa<arith::MulIOp>(op))
    return capped(of(op->getOperand(0)) * of(op->getOperand(1)));
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp,
          arith::RemSIOp>(op))
    return std::min(of(op->getOperand(0)), of(op->getOperand(1)));
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op))
    return of(op->getOperand(0));
  return 1;
}

static int64_t divisorOf(const IndexExpr &expr) {
  int64_t divisor = kVectorBytes;
  for (const IndexExpr::Term &term : expr.getTerms()) {
    int64_t product = capped(term.coefficient);
    for (const Atom &atom : term.factors)
      if (atom.kind == Atom::Kind::Symbol)
        product = capped(product * divisorOf(atom.view.value));
    divisor = std::min(divisor, product);
  }
  return divisor;
}

/// For how many neighbours along `dim` Triton knows the comparison to agree.
static int64_t constancyAlong(const Bound &bound, unsigned dim) {
  if (!bound.expr.variesAlong(dim))
    return kVectorBytes;
  std::optional<IndexExpr> stride = bound.expr.getStride(dim);
  IndexExpr first = bound.expr.substitute(Atom::lane(dim), 0);
  if (stride == IndexExpr(-1))
    return divisorOf(first + 1);
  return stride == IndexExpr(1) ? divisorOf(first) : 1;
}

bool split::gainsWithoutMask(Value pointer, IndexAnalysis &analysis) {
  auto type = dyn_cast<RankedTensorType>(pointer.getType());
  if (!type || type.getNumElements() <= kSmallBlock)
    return true;
  int64_t bytes = getElementBytes(triton::getPointeeType(type));
  IndexExpr address = analysis.getIndex(pointer).expr;
  return llvm::any_of(llvm::seq<unsigned>(type.getRank()), [&](unsigned dim) {
    return address.getStride(dim) == IndexExpr(bytes) &&
           divisorOf(address.substitute(Atom::lane(dim), 0)) > bytes;
  });
}

bool split::narrowsAccess(const View &comparison, Value pointer,
                          IndexAnalysis &analysis) {
  auto type = dyn_cast<RankedTensorType>(pointer.getType());
  Mask mask = analysis.getMask(comparison);
  if (!type || mask.bounds.size() != 1 || !gainsWithoutMask(pointer, analysis))
    return false;
  int64_t bytes = getElementBytes(triton::getPointeeType(type));
  IndexExpr address = analysis.getIndex(pointer).expr;
  for (auto [dim, extent] : llvm::enumerate(type.getShape()))
    if (address.getStride(dim) == IndexExpr(bytes) &&
        constancyAlong(mask.bounds[0], dim) <
            std::min(extent, kVectorBytes / bytes))
      return true;
  return false;
}
