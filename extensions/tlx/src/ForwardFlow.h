//===- ForwardFlow.h - Carries facts about values along every path --------===//

#ifndef GRAFT_TLX_FORWARDFLOW_H
#define GRAFT_TLX_FORWARDFLOW_H

#include "Tlx.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace graft::tlx {

/// Runs through branches and loops with a `Fact` for some of the values. Where
/// paths meet, it keeps the fact that `isWorseThan` the other.
template <typename Fact>
class ForwardFlow {
public:
  using State = llvm::SmallDenseMap<mlir::Value, Fact, 4>;

  virtual ~ForwardFlow() = default;

  void visitRegion(mlir::Region &region, const State &start = State()) {
    if (region.empty())
      return;
    llvm::DenseMap<mlir::Block *, State> states = {{&region.front(), start}};
    llvm::SmallVector<mlir::Block *> pending = {&region.front()};
    while (!pending.empty()) {
      mlir::Block *block = pending.pop_back_val();
      State end = visitBlock(*block, states[block]);
      auto branch = llvm::dyn_cast<mlir::BranchOpInterface>(block->back());
      if (!branch) {
        noteUses(block->back().getOpOperands(), end);
        continue;
      }
      for (auto [index, next] : llvm::enumerate(branch->getSuccessors())) {
        bool isNew = !states.contains(next);
        mlir::ValueRange passed =
            branch.getSuccessorOperands(index).getForwardedOperands();
        if (join(states[next], passOn(end, passed, next->getArguments())) ||
            isNew)
          pending.push_back(next);
      }
    }
  }

protected:
  /// Called for each use that does more than pass a value on.
  virtual void noteUse(mlir::OpOperand &use, const Fact &fact) = 0;

  /// Called with the state in which a trip ends.
  virtual void endTrip(mlir::Block &body, State &state) = 0;

  virtual uint64_t getMostTrips(mlir::scf::ForOp) { return UINT64_MAX; }

  virtual State visit(mlir::Operation *op, State state) {
    if (auto branch = llvm::dyn_cast<mlir::scf::IfOp>(op))
      return visitIf(branch, state);
    if (auto loop = llvm::dyn_cast<mlir::scf::ForOp>(op))
      return visitFor(loop, state);
    if (auto loop = llvm::dyn_cast<mlir::scf::WhileOp>(op))
      return visitWhile(loop, state);
    noteUses(op->getOpOperands(), state);
    for (mlir::Region &region : op->getRegions())
      visitRegion(region, state);
    return state;
  }

  void noteUses(llvm::MutableArrayRef<mlir::OpOperand> operands,
                const State &state) {
    for (mlir::OpOperand &use : operands)
      if (auto known = state.find(use.get()); known != state.end())
        noteUse(use, known->second);
  }

  /// Returns whether `into` has changed.
  static bool join(State &into, const State &other) {
    bool hasChanged = false;
    for (auto [value, fact] : other) {
      auto [known, isNew] = into.try_emplace(value, fact);
      if (isNew || fact.isWorseThan(known->second)) {
        known->second = fact;
        hasChanged = true;
      }
    }
    return hasChanged;
  }

  static State passOn(const State &before, mlir::ValueRange from,
                      mlir::ValueRange to) {
    State after = before;
    for (auto [source, target] : llvm::zip_equal(from, to)) {
      if (auto known = before.find(source); known != before.end())
        after[target] = known->second;
      else
        after.erase(target);
    }
    return after;
  }

private:
  /// Leaves the terminator to the caller.
  State visitBlock(mlir::Block &block, State state) {
    for (mlir::Operation &op : llvm::drop_end(block))
      state = visit(&op, std::move(state));
    return state;
  }

  State visitAndYield(mlir::Block &block, const State &state,
                      mlir::ValueRange to) {
    return passOn(visitBlock(block, state), block.back().getOperands(), to);
  }

  State visitTrip(mlir::Block &body, const State &start,
                  mlir::ValueRange carried) {
    State end = visitAndYield(body, start, carried);
    endTrip(body, end);
    return end;
  }

  State visitIf(mlir::scf::IfOp branch, const State &state) {
    mlir::ValueRange results = branch.getResults();
    State after = visitAndYield(*branch.thenBlock(), state, results);
    mlir::Block *other = branch.elseBlock();
    join(after, other ? visitAndYield(*other, state, results) : state);
    return after;
  }

  State visitFor(mlir::scf::ForOp loop, const State &state) {
    mlir::ValueRange carried = loop.getRegionIterArgs();
    State top = passOn(state, loop.getInitArgs(), carried), bottom;
    uint64_t trips = 0, most = getMostTrips(loop);
    do
      bottom = visitTrip(*loop.getBody(), top, carried);
    while (join(top, bottom) && ++trips < most);
    auto from = mlir::getConstantIntValue(loop.getLowerBound());
    auto to = mlir::getConstantIntValue(loop.getUpperBound());
    bool isEntered = from && to && *from < *to;
    return passOn(isEntered ? bottom : top, carried, loop.getResults());
  }

  State visitWhile(mlir::scf::WhileOp loop, const State &state) {
    mlir::ValueRange carried = loop.getBeforeArguments();
    mlir::ValueRange tested = loop.getConditionOp().getArgs();
    State top = passOn(state, loop.getInits(), carried), middle;
    do
      middle = visitBlock(*loop.getBeforeBody(), top);
    while (join(top, visitTrip(*loop.getAfterBody(),
                               passOn(middle, tested, loop.getAfterArguments()),
                               carried)));
    return passOn(middle, tested, loop.getResults());
  }
};

} // namespace graft::tlx

#endif // GRAFT_TLX_FORWARDFLOW_H
