//===- Comparisons.cpp - Finds the comparisons behind masks and branches --===//

#include "Split.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace graft;
using namespace graft::split;

/// Masks are small; this only bounds the walk through a pathological one.
static constexpr int kMaxVisits = 256;

namespace {
class Finder {
public:
  explicit Finder(IndexAnalysis &analysis) : analysis(analysis) {}

  void visit(Operation *op) {
    user = op;
    visits = 0;
    if (auto load = dyn_cast<triton::LoadOp>(op))
      follow(load.getMask(), true);
    else if (auto store = dyn_cast<triton::StoreOp>(op))
      follow(store.getMask(), true);
    else if (auto atomic = dyn_cast<triton::AtomicRMWOp>(op))
      follow(atomic.getMask(), true);
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      follow(branch.getCondition(), true);
    else if (auto select = dyn_cast<arith::SelectOp>(op))
      // The constant side is the filler.
      follow(select.getCondition(),
             !matchPattern(select.getTrueValue(), m_Constant()) ||
                 matchPattern(select.getFalseValue(), m_Constant()));
  }

  SmallVector<Comparison> take() {
    return llvm::to_vector(llvm::make_second_range(found));
  }

private:
  void follow(Value mask, bool wanted) {
    if (mask)
      follow(View::of(mask), wanted);
  }

  void follow(const View &view, bool wanted) {
    Operation *op = view.value.getDefiningOp();
    if (!op || ++visits > kMaxVisits)
      return;
    if (std::optional<View> source = getViewSource(view.value)) {
      for (int &dim : source->dims)
        dim = dim < 0 ? dim : view.dims[dim];
      follow(*source, wanted);
    } else if (isa<arith::AndIOp, arith::OrIOp>(op)) {
      for (Value operand : op->getOperands())
        follow(View{operand, view.dims}, wanted);
    } else if (isa<arith::XOrIOp>(op) &&
               matchPattern(op->getOperand(1), m_One())) {
      follow(View{op->getOperand(0), view.dims}, !wanted);
    } else if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
      Comparison &comparison =
          found.try_emplace(op, Comparison{compare, wanted}).first->second;
      comparison.users.push_back(user);
      comparison.pays |= pays(view, comparison);
      comparison.gatesWork |= !isa<arith::SelectOp>(user);
    }
  }

  bool pays(const View &view, Comparison &comparison) {
    if (isa<triton::LoadOp, triton::StoreOp>(user)) {
      Value pointer = user->getOperand(0);
      std::optional<int64_t> lanes = getNarrowedLanes(view, pointer, analysis);
      if (lanes)
        comparison.narrowed = std::max(
            comparison.narrowed, ShapedType::getNumElements(getShape(pointer)));
      comparison.isScalar |= lanes == 1;
      return lanes.has_value();
    }
    // Unlike a mask along one axis, this costs a comparison for each element.
    if (isa<arith::SelectOp>(user))
      return llvm::count_if(view.dims, [](int d) { return d >= 0; }) > 1;
    return isa<scf::IfOp>(user);
  }

  IndexAnalysis &analysis;
  llvm::MapVector<Operation *, Comparison> found;
  Operation *user = nullptr;
  int visits = 0;
};
} // namespace

SmallVector<Comparison> split::findComparisons(ArrayRef<Operation *> ops,
                                               IndexAnalysis &analysis) {
  Finder finder(analysis);
  for (Operation *root : ops)
    root->walk<WalkOrder::PreOrder>([&](Operation *op) { finder.visit(op); });
  return finder.take();
}

std::optional<Margin> split::describe(const Bound &bound, bool wanted) {
  ArrayRef<int64_t> shape = getShape(bound.comparison.value);
  IndexExpr expr = wanted ? bound.expr : IndexExpr(-1) - bound.expr;
  auto extremes = expr.getExtremes(shape);
  if (!extremes)
    return std::nullopt;
  Margin margin{extremes->first, extremes->second, {}};
  for (const NoWrap &condition : bound.conditions) {
    auto reach = condition.expr.getExtremes(shape);
    if (!reach)
      return std::nullopt;
    // Asking for less than 64 bits keeps the guard itself from wrapping.
    unsigned bits = std::min(condition.width - condition.isSigned, 60U);
    int64_t limit = int64_t{1} << bits;
    margin.guards.push_back(reach->first + (condition.isSigned ? limit : 0));
    margin.guards.push_back(IndexExpr(limit - 1) - reach->second);
  }
  return margin;
}
