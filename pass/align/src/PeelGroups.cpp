//===- PeelGroups.cpp - Finds what to peel together -----------------------===//

#include "Peel.h"

#include "graft/Transforms/Guards.h"
#include "graft/Transforms/Versioning.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

/// An unrolled kernel would otherwise take long to compile.
static constexpr int kMostGroups = 4;

namespace {
class RowPeeler {
public:
  RowPeeler(tt::FuncOp function, const Policy &policy)
      : function(function), policy(policy) {
    restart();
  }

  void run();

private:
  void restart() { planner.emplace(function, policy); }
  std::optional<unsigned> getAxis(Operation *op);
  Group gather(Operation *first);
  std::optional<Plan> choose(const Group &group);
  std::optional<Plan> guard(const Plan &plan);

  tt::FuncOp function;
  const Policy &policy;
  std::optional<Planner> planner;
  /// The kernel's own stores and reductions that are still to be looked at.
  llvm::SetVector<Operation *> pending;
};
} // namespace

/// The axis along which `op` could be peeled.
std::optional<unsigned> RowPeeler::getAxis(Operation *op) {
  if (auto reduce = dyn_cast<tt::ReduceOp>(op)) {
    Operation *combiner = reduce.getSingleCombiner();
    if (reduce.getNumResults() != 1 || !combiner ||
        !arith::getNeutralElement(combiner))
      return std::nullopt;
    return reduce.getAxis();
  }
  std::optional<BlockAccess> store = BlockAccess::match(op);
  if (!store || !isa<tt::StoreOp>(op))
    return std::nullopt;
  std::optional<unsigned> axis = planner->widths.getAxis(*store);
  return axis && planner->widths.getRun(*store, *axis) ? axis : std::nullopt;
}

/// `first`, and the later sinks that share a load with it or with one another.
Group RowPeeler::gather(Operation *first) {
  Group group{{first}, *getAxis(first)};
  auto getLoads = [&](Operation *sink) {
    Slice slice(group.getShape().size(), group.axis);
    for (Value operand : sink->getOperands())
      slice.add(View::of(operand));
    return llvm::map_to_vector(slice.loads,
                               [](const View &load) { return load.value; });
  };
  DenseSet<Value> loads(llvm::from_range, getLoads(first));
  for (Operation *op = first->getNextNode(); op; op = op->getNextNode()) {
    if (!pending.contains(op) || getAxis(op) != group.axis ||
        getShape(op->getOperand(0)) != group.getShape())
      continue;
    SmallVector<Value> own = getLoads(op);
    if (llvm::none_of(own, [&](Value load) { return loads.contains(load); }))
      continue;
    loads.insert_range(own);
    group.sinks.push_back(op);
  }
  return group;
}

/// A plan that has the group's first sink, and as many others as can be.
std::optional<Plan> RowPeeler::choose(const Group &group) {
  Operation *first = group.sinks.front();
  if (std::optional<Plan> plan = planner->plan(group)) {
    bool keepsOrder = policy.reorder ||
                      (policy.fixedAlignment && plan->isAligned) ||
                      llvm::none_of(group.sinks, dependsOnOrder);
    // A reduction gains only if its narrow loads go.
    bool keepsLoads = llvm::any_of(plan->kept, llvm::IsaPred<tt::LoadOp>);
    if (!group.hasReductions() || (keepsOrder && !keepsLoads))
      return plan;
    planner->refusal =
        keepsOrder ? "something else needs its loads too"
                   : "the order of its sum would depend on the row's address, "
                     "which `reorder` allows";
  }
  if (isa<tt::ReduceOp>(first))
    return std::nullopt;
  Group stores = group;
  llvm::erase_if(stores.sinks, llvm::IsaPred<tt::ReduceOp>);
  if (stores.sinks.size() != group.sinks.size())
    if (std::optional<Plan> plan = planner->plan(stores))
      return plan;
  if (stores.sinks.size() == 1)
    return std::nullopt;
  return planner->plan({{first}, group.axis});
}

/// Copies the plan's code under a test of what it could not prove, and gives
/// the plan for the copy.
std::optional<Plan> RowPeeler::guard(const Plan &plan) {
  Operation *begin = plan.loadPoint;
  for (const LoadPlan &load : plan.loads)
    if (Operation *op = load.view.value.getDefiningOp();
        op->isBeforeInBlock(begin))
      begin = op;
  Value holds =
      emitGuard(begin, planner->widths.indices, plan.unproved, plan.getShape());
  if (!holds) {
    planner->refusal = "an offset might wrap within the row";
    return std::nullopt;
  }
  SmallVector<Operation *> ops{begin};
  while (ops.back() != plan.sinks.back())
    ops.push_back(ops.back()->getNextNode());
  hoistPureOps(ops);
  Versions versions = createVersions(ops, holds);
  Group copy{{}, plan.axis};
  for (Operation *sink : plan.sinks)
    copy.sinks.push_back(versions.copies.lookup(sink));
  versions.branch.walk([&](Operation *op) { pending.remove(op); });
  restart();
  return planner->plan(copy);
}

void RowPeeler::run() {
  function.walk([&](Operation *op) {
    if (getAxis(op) && !isInPipelinedLoop(op))
      pending.insert(op);
  });
  for (int count = 0; !pending.empty();) {
    Operation *first = pending.front();
    pending.erase(pending.begin());
    // An earlier group may have changed what its address is made of.
    if (!getAxis(first))
      continue;
    std::optional<Plan> plan = choose(gather(first));
    if (plan && count++ == kMostGroups) {
      first->emitRemark("not peeled: ") << kMostGroups << " others have been";
      return;
    }
    if (plan && !plan->unproved.empty())
      plan = guard(*plan);
    if (!plan) {
      if (!planner->refusal.empty())
        first->emitRemark("not peeled: ") << planner->refusal;
      continue;
    }
    for (Operation *sink : plan->sinks) {
      pending.remove(sink);
      sink->emitRemark("peeled: the middle of the row moves ")
          << plan->lanes << " elements at a time";
    }
    peel(*plan);
    restart();
  }
}

void align::peelRows(tt::FuncOp function, const Policy &policy) {
  RowPeeler(function, policy).run();
}
