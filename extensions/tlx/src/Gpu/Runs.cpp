//===- Runs.cpp - Whether Triton will see that a load is in runs ----------===//

#include "Gpu/Runs.h"

#include "graft/Analysis/AxisModel.h"
#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/ValueFlow.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace graft::tlx {
namespace {

/// Each answer is true of a cycle through a loop unless something refutes it.
class Runs {
public:
  explicit Runs(int64_t length) : length(length) {}

  bool isRun(Value value, int axis) {
    return ask(Question::Run, value, axis, [&] {
      Operation *op = value.getDefiningOp();
      if (op && hasHint(op, "tt.contiguity", axis) &&
          hasHint(op, "tt.divisibility", axis))
        return true;
      if (auto range = dyn_cast_if_present<tt::MakeRangeOp>(op))
        return range.getStart() % length == 0 &&
               range.getEnd() - range.getStart() >= length;
      if (isa_and_present<arith::AddIOp, tt::AddPtrOp>(op) &&
          isStep(op->getOperand(0), axis))
        return isRun(op->getOperand(1), axis);
      if (isa_and_present<arith::AddIOp, tt::AddPtrOp, arith::SubIOp,
                          arith::RemSIOp, arith::RemUIOp>(op))
        return isStep(op->getOperand(1), axis) &&
               isRun(op->getOperand(0), axis);
      return allSources(value, axis, [&](Value source, int along) {
        return along >= 0 && isRun(source, along);
      });
    });
  }

  bool isWhole(Value mask, int axis) {
    return axis < 0 || axes.get(mask, axis).isUniform ||
           ask(
               Question::Whole, mask, axis,
               [&] {
                 Operation *op = mask.getDefiningOp();
                 if (isa_and_present<arith::AndIOp, arith::OrIOp,
                                     arith::XOrIOp>(op))
                   return isWhole(op->getOperand(0), axis) &&
                          isWhole(op->getOperand(1), axis);
                 if (auto comparison = dyn_cast_if_present<arith::CmpIOp>(op))
                   return isWhole(comparison, axis);
                 return allSources(mask, axis, [&](Value source, int along) {
                   return isWhole(source, along);
                 });
               });
  }

private:
  enum class Question : uint8_t { Run, Whole, Multiple };

  bool ask(Question question, Value value, int axis,
           function_ref<bool()> answer) {
    std::tuple key(static_cast<int>(question), value, axis);
    if (auto [entry, isNew] = known.try_emplace(key, true); !isNew)
      return entry->second;
    size_t earlier = known.size();
    bool holds = answer();
    // The answers since may have counted on this one.
    while (!holds && known.size() > earlier)
      known.pop_back();
    return known[key] = holds;
  }

  /// The values that a view, a cast, a branch or a loop hands on unchanged.
  static bool allSources(Value value, int axis,
                         function_ref<bool(Value, int)> holds) {
    if (std::optional<View> view = getViewSource(value)) {
      const int *along = llvm::find(view->dims, axis);
      bool varies = axis >= 0 && along != view->dims.end();
      return holds(view->value,
                   varies ? static_cast<int>(along - view->dims.begin()) : -1);
    }
    SmallVector<Value> sources = getIncomingInFunction(value);
    if (Operation *op = value.getDefiningOp();
        isa_and_present<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op))
      sources = {op->getOperand(0)};
    return !sources.empty() && llvm::all_of(sources, [&](Value source) {
      return holds(source, axis);
    });
  }

  bool hasHint(Operation *op, StringRef name, int axis) const {
    auto hint = op->getAttrOfType<DenseIntElementsAttr>(name);
    return hint && axis < hint.size() &&
           hint.getValues<APInt>()[axis].getSExtValue() % length == 0;
  }

  /// `run < bound` changes only between runs, and `run <= bound` within one.
  bool isWhole(arith::CmpIOp comparison, int axis) {
    using Predicate = arith::CmpIPredicate;
    Predicate how = comparison.getPredicate();
    Value run = comparison.getLhs(), bound = comparison.getRhs();
    if (how == Predicate::eq || how == Predicate::ne)
      return false;
    if (llvm::is_contained(
            {Predicate::sgt, Predicate::ugt, Predicate::sle, Predicate::ule},
            how))
      std::swap(run, bound);
    return isStep(bound, axis) && isRun(run, axis);
  }

  /// Whether adding this moves every run to the place of another.
  bool isStep(Value value, int axis) {
    return axes.get(value, axis).isUniform && isMultiple(value);
  }

  bool isMultiple(Value value) {
    bool isPointer = isa<tt::PointerType>(getElementTypeOrSelf(value));
    if (axes.getDivisor(value) % (isPointer ? 4 : length) == 0)
      return true;
    return ask(Question::Multiple, value, -1, [&] {
      auto holds = [&](Value operand) { return isMultiple(operand); };
      Operation *op = value.getDefiningOp();
      if (isa_and_present<arith::MulIOp>(op))
        return llvm::any_of(op->getOperands(), holds);
      if (isa_and_present<arith::AddIOp, arith::SubIOp, tt::AddPtrOp>(op))
        return llvm::all_of(op->getOperands(), holds);
      if (scf::ForOp loop = scf::getForInductionVarOwner(value))
        return holds(loop.getLowerBound()) && holds(loop.getStep());
      return allSources(value, -1,
                        [&](Value source, int) { return holds(source); });
    });
  }

  int64_t length;
  AxisModel axes;
  llvm::MapVector<std::tuple<int, Value, int>, bool> known;
};

} // namespace

bool pointsToRuns(Value pointers, int axis, int64_t length) {
  return Runs(length).isRun(pointers, axis);
}

bool keepsRunsWhole(Value mask, int axis, int64_t length) {
  return Runs(length).isWhole(mask, axis);
}

} // namespace graft::tlx
