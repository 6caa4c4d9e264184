//===- SplitBlock.cpp - Gives full blocks an unmasked path ----------------===//

#include "Split.h"

#include "graft/Transforms/Evaluator.h"

using namespace mlir;
using namespace graft;
using namespace graft::split;

/// An access matters little beside one that is this many times as large.
static constexpr int64_t kSmallShare = 16;

static bool dependsOnProgramId(const Atom &atom) {
  DenseSet<Operation *> seen;
  for (SmallVector<Value> pending{atom.view.value}; !pending.empty();) {
    Operation *op = pending.pop_back_val().getDefiningOp();
    if (isa_and_present<triton::GetProgramIdOp>(op))
      return true;
    if (op && seen.insert(op).second)
      llvm::append_range(pending, op->getOperands());
  }
  return false;
}

static void splitRun(ArrayRef<Operation *> run, Policy &policy) {
  IndexAnalysis analysis;
  SmallVector<Comparison> comparisons = findComparisons(run, analysis);
  Block *block = run.front()->getBlock();
  auto position = [&](Operation *user) {
    return llvm::find(run, block->findAncestorOpInBlock(*user));
  };
  int64_t largest = 0;
  for (Operation *op : run)
    if (isa<triton::LoadOp, triton::StoreOp>(op))
      largest = std::max(
          largest, ShapedType::getNumElements(getShape(op->getOperand(0))));
  SmallVector<const Comparison *> chosen;
  SmallVector<IndexExpr, 0> tests;
  const auto *begin = run.end();
  const auto *end = run.begin();
  for (Comparison &comparison : comparisons) {
    Mask mask = analysis.getMask(comparison.op);
    if (mask.bounds.size() != 1)
      continue;
    std::optional<Margin> margin = describe(mask.bounds[0], comparison.wanted);
    if (!margin || margin->least == margin->greatest ||
        !margin->least.contains(dependsOnProgramId))
      continue;
    // A mask across rows costs little, and may be off in every block. That is
    // so even if it narrows the access of one value for each row.
    if (comparison.narrowed && comparison.narrowed * kSmallShare <= largest)
      comparison.pays = false;
    if (!comparison.pays && !policy.always) {
      policy.isWorthwhile(&comparison);
      continue;
    }
    const auto *start = std::min(begin, position(comparison.users.front()));
    margin->guards.push_back(margin->least);
    auto isUnusable = [&](const IndexExpr &expr) {
      return !hasSmallCoefficients(expr) || expr.contains([&](const Atom &a) {
        return !isAvailableBefore(a, *start);
      });
    };
    if (llvm::any_of(margin->guards, isUnusable) ||
        llvm::any_of(tests, isUnusable)) {
      comparison.op.emitRemark("not split: this comparison is not known before "
                               "the first masked access");
      continue;
    }
    if (!comparison.gatesWork && !policy.always)
      continue;
    begin = start;
    end = std::max(end, position(comparison.users.back()) + 1);
    llvm::append_range(tests, margin->guards);
    chosen.push_back(&comparison);
  }
  SmallVector<Operation *> ops(begin, std::max(begin, end));
  if (chosen.empty() || !policy.afford(ops, 1))
    return;

  Evaluator at(ops.front());
  for (const IndexExpr &test : tests)
    at.requireNonNegative(test);
  Value guard = at.getGuard();
  if (!guard)
    guard = at.less(at.constant(0), at.constant(1));
  KnownConditions facts;
  for (const Comparison *comparison : chosen) {
    facts[comparison->op] = comparison->wanted;
    comparison->op->emitRemark("split: full blocks skip this comparison");
  }
  hoistPureOps(ops);
  createVersions(ops, guard, facts);
}

/// Loops and dots are large, and gain nothing from being copied. What we do not
/// know may not bear being put in a branch.
static bool endsRun(Operation *root) {
  return root->hasTrait<OpTrait::IsTerminator>() ||
         root->walk([](Operation *op) {
               bool ends = !op->isRegistered() || isBoundToAssembly(op) ||
                           isa<scf::ForOp, scf::WhileOp, triton::DotOp,
                               triton::DotScaledOp, triton::MakeTensorDescOp,
                               triton::MakeTensorPtrOp, triton::AdvanceOp>(op);
               return ends ? WalkResult::interrupt() : WalkResult::advance();
             })
             .wasInterrupted();
}

void split::splitBlock(Block &block, Policy &policy) {
  SmallVector<SmallVector<Operation *>> runs(1);
  for (Operation &op : block) {
    if (endsRun(&op))
      runs.emplace_back();
    else
      runs.back().push_back(&op);
  }
  for (ArrayRef<Operation *> run : runs)
    if (!run.empty())
      splitRun(run, policy);
}
