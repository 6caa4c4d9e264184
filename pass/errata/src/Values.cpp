//===- Values.cpp - Data flow, signs and layouts --------------------------===//

#include "Values.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "llvm/ADT/StringExtras.h"

namespace errata {

static SmallVector<tt::CallOp> getCalls(tt::FuncOp function) {
  SmallVector<tt::CallOp> calls;
  function->getParentOp()->walk([&](tt::CallOp call) {
    if (call.getCallee() == function.getName())
      calls.push_back(call);
  });
  return calls;
}

static tt::FuncOp getCallee(tt::CallOp call) {
  return SymbolTable::lookupNearestSymbolFrom<tt::FuncOp>(call,
                                                          call.getCalleeAttr());
}

SmallVector<Value> getIncoming(Value value) {
  SmallVector<Value> incoming;
  auto argument = dyn_cast<BlockArgument>(value);
  Block *block = value.getParentBlock();
  Operation *owner = argument ? block->getParentOp() : value.getDefiningOp();
  if (argument && !block->isEntryBlock()) {
    for (BlockOperand &edge : block->getUses())
      if (auto branch = dyn_cast<BranchOpInterface>(edge.getOwner()))
        incoming.push_back(branch.getSuccessorOperands(
            edge.getOperandNumber())[argument.getArgNumber()]);
  } else if (auto function = dyn_cast<tt::FuncOp>(owner)) {
    for (tt::CallOp call : getCalls(function))
      incoming.push_back(call.getOperand(argument.getArgNumber()));
  } else if (auto call = dyn_cast<tt::CallOp>(owner)) {
    if (tt::FuncOp callee = getCallee(call))
      for (auto exit : callee.getOps<tt::ReturnOp>())
        if (exit->getBlock()->isEntryBlock() ||
            !exit->getBlock()->hasNoPredecessors())
          incoming.push_back(
              exit.getOperand(cast<OpResult>(value).getResultNumber()));
  } else if (auto branch = dyn_cast<RegionBranchOpInterface>(owner)) {
    RegionBranchInverseSuccessorMapping mapping;
    branch.getSuccessorInputOperandMapping(mapping);
    for (OpOperand *operand : mapping.lookup(value))
      incoming.push_back(operand->get());
  }
  return incoming;
}

SmallVector<Value> getOutgoing(OpOperand &use) {
  SmallVector<Value> outgoing;
  Operation *user = use.getOwner();
  Operation *holder =
      user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
  if (auto call = dyn_cast<tt::CallOp>(user)) {
    if (tt::FuncOp callee = getCallee(call); callee && !callee.isExternal())
      outgoing.push_back(callee.getArgument(use.getOperandNumber()));
  } else if (isa<tt::ReturnOp>(user) && isa<tt::FuncOp>(holder)) {
    for (tt::CallOp call : getCalls(cast<tt::FuncOp>(holder)))
      outgoing.push_back(call.getResult(use.getOperandNumber()));
  } else if (auto branch = dyn_cast<RegionBranchOpInterface>(holder)) {
    RegionBranchSuccessorMapping mapping;
    branch.getSuccessorOperandInputMapping(mapping);
    llvm::append_range(outgoing, mapping.lookup(&use));
  }
  return outgoing;
}

Attribute getUniformConstant(Value value) {
  while (isa_and_nonnull<tt::SplatOp, tt::BroadcastOp, tt::ExpandDimsOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return nullptr;
  if (auto splat = dyn_cast<SplatElementsAttr>(constant))
    return splat.getSplatValue<Attribute>();
  return isa<IntegerAttr, FloatAttr>(constant) ? constant : nullptr;
}

static scf::ForOp getLoopOfCounter(Value value) {
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  return loop && loop.getInductionVar() == value ? loop : nullptr;
}

static bool isNegativeConstant(Value value) {
  auto constant = dyn_cast_or_null<IntegerAttr>(getUniformConstant(value));
  return constant && constant.getValue().isNegative();
}

/// Whether a `tl.assume` that always runs says `value >= 0`, or more.
static bool isAssumedNonNegative(Value value) {
  using arith::CmpIPredicate;
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    auto compare = dyn_cast<arith::CmpIOp>(user);
    if (!compare || llvm::none_of(compare->getUsers(), [&](Operation *op) {
          return isa<tt::AssumeOp>(op) &&
                 op->getBlock() == value.getParentBlock();
        }))
      return false;
    CmpIPredicate kind = compare.getPredicate();
    Value bound;
    if (kind == CmpIPredicate::sgt || kind == CmpIPredicate::sge)
      bound = compare.getRhs();
    else if (kind == CmpIPredicate::slt || kind == CmpIPredicate::sle)
      bound = compare.getLhs();
    if (auto widen = bound ? bound.getDefiningOp<arith::ExtSIOp>() : nullptr)
      bound = widen.getIn();
    return bound && getUniformConstant(bound) && !isNegativeConstant(bound);
  });
}

bool Signs::isNonNegative(Value value, unsigned depth) {
  if (depth > kMaxDepth || unproven.contains(value))
    return false;
  // Induction over loops: suppose it, and withdraw what followed if it fails.
  size_t before = proven.size();
  if (!proven.insert(value) || isAssumedNonNegative(value) ||
      derive(value, depth + 1))
    return true;
  while (proven.size() > before)
    proven.pop_back();
  unproven.insert(value);
  return false;
}

bool Signs::derive(Value value, unsigned depth) {
  auto holds = [&](Value other) { return isNonNegative(other, depth); };
  if (getUniformConstant(value))
    return !isNegativeConstant(value);
  if (scf::ForOp loop = getLoopOfCounter(value))
    return holds(loop.getLowerBound()) && holds(loop.getStep());
  if (SmallVector<Value> incoming = getIncoming(value); !incoming.empty())
    return llvm::all_of(incoming, holds);
  Operation *op = value.getDefiningOp();
  if (!op)
    return false;
  if (auto range = dyn_cast<tt::MakeRangeOp>(op))
    return range.getStartAttr().getInt() >= 0;
  if (isa<tt::GetProgramIdOp, tt::GetNumProgramsOp, arith::ExtUIOp,
          math::AbsIOp>(op))
    return true;
  if (isa<arith::DivSIOp>(op))
    return holds(op->getOperand(0)) && !isNegativeConstant(op->getOperand(1));
  if (isa<arith::RemSIOp, arith::RemUIOp, arith::DivUIOp, arith::ShRSIOp,
          arith::ShRUIOp, arith::ShLIOp, arith::ExtSIOp, arith::TruncIOp,
          arith::BitcastOp, tt::SplatOp, tt::BroadcastOp, tt::ExpandDimsOp,
          tt::ReshapeOp, tt::TransOp>(op) ||
      isNamed(op, "ttg.convert_layout"))
    return holds(op->getOperand(0));
  if (isa<arith::MaxSIOp, arith::AndIOp>(op))
    return llvm::any_of(op->getOperands(), holds);
  if (isa<arith::SelectOp>(op))
    return llvm::all_of(op->getOperands().drop_front(), holds);
  return isa<arith::AddIOp, arith::MulIOp, arith::MinSIOp, arith::OrIOp,
             arith::XOrIOp>(op) &&
         llvm::all_of(op->getOperands(), holds);
}

AxisBelief AxisBeliefs::get(Value value, int dim, unsigned depth) {
  const AxisBelief cautious{true, true, true, false};
  if (depth > kMaxDepth)
    return cautious;
  if (auto [entry, isNew] = known.try_emplace({value, dim}, cautious); !isNew)
    return entry->second;
  AxisBelief belief = derive(value, dim, depth + 1);
  if (Operation *op = value.getDefiningOp()) {
    belief.maybeConsecutive |= op->hasAttr("tt.contiguity");
    belief.maybeRepeated |= op->hasAttr("tt.constancy");
    belief.maybeEven |= op->hasAttr("tt.divisibility");
  }
  if (dim < 0 || belief.isUniform)
    belief = {false, true, belief.maybeEven, true};
  return known[{value, dim}] = belief;
}

/// What AxisInfo concludes of an elementwise op with two operands.
static AxisBelief combine(Operation *op, AxisBelief a, AxisBelief b) {
  bool shifted = (a.maybeConsecutive && b.maybeRepeated) ||
                 (b.maybeConsecutive && a.maybeRepeated);
  bool bothEven = a.maybeEven && b.maybeEven;
  AxisBelief result{false, a.maybeRepeated && b.maybeRepeated,
                    a.maybeEven || b.maybeEven, a.isUniform && b.isUniform};
  if (isa<arith::AddIOp, arith::SubIOp, tt::AddPtrOp>(op)) {
    result.maybeConsecutive = shifted;
    result.maybeEven = bothEven;
  } else if (isa<arith::RemSIOp, arith::RemUIOp>(op)) {
    result.maybeConsecutive = shifted && bothEven;
    result.maybeEven = bothEven;
  } else if (isa<arith::DivSIOp, arith::DivUIOp, arith::CmpIOp>(op)) {
    result.maybeRepeated |= shifted && bothEven;
    result.maybeEven = a.maybeEven && !a.maybeConsecutive;
  } else if (isa<arith::ShRSIOp, arith::ShRUIOp>(op)) {
    result.maybeRepeated |= shifted;
  } else if (isa<arith::ShLIOp>(op)) {
    result.maybeEven = true;
  } else if (!isa<arith::MulIOp>(op)) {
    result.maybeConsecutive = a.maybeConsecutive && b.maybeConsecutive;
  }
  return result;
}

AxisBelief AxisBeliefs::derive(Value value, int dim, unsigned depth) {
  auto of = [&](Value other) {
    return get(other, shapeOf(other).empty() ? -1 : dim, depth);
  };
  auto meet = [&](ValueRange values) {
    AxisBelief result{true, true, true, true};
    for (AxisBelief each : llvm::map_range(values, of))
      result = {result.maybeConsecutive && each.maybeConsecutive,
                result.maybeRepeated && each.maybeRepeated,
                result.maybeEven && each.maybeEven,
                result.isUniform && each.isUniform};
    return result;
  };
  if (Attribute constant = getUniformConstant(value)) {
    auto integer = dyn_cast<IntegerAttr>(constant);
    return {false, true, integer && !integer.getValue()[0], true};
  }
  if (scf::ForOp loop = getLoopOfCounter(value))
    return meet({loop.getLowerBound(), loop.getStep()});
  if (SmallVector<Value> incoming = getIncoming(value); !incoming.empty())
    return meet(incoming);
  Operation *op = value.getDefiningOp();
  if (!op) {
    auto argument = cast<BlockArgument>(value);
    auto function = dyn_cast<tt::FuncOp>(argument.getOwner()->getParentOp());
    if (!function)
      return {true, true, true, false};
    return {
        false, false,
        bool(function.getArgAttr(argument.getArgNumber(), "tt.divisibility"))};
  }
  if (auto range = dyn_cast<tt::MakeRangeOp>(op))
    return {true, false, range.getStart() % 2 == 0 || dim < 0};
  if (std::optional<graft::View> view = graft::getViewSource(value)) {
    const int *source = llvm::find(view->dims, dim);
    bool varies = dim >= 0 && source != view->dims.end();
    return get(view->value, varies ? source - view->dims.begin() : -1, depth);
  }
  if (auto reshape = dyn_cast<tt::ReshapeOp>(op)) {
    AxisBelief last =
        get(reshape.getSrc(), shapeOf(reshape.getSrc()).size() - 1, depth);
    return {last.maybeConsecutive, true, last.maybeEven, false};
  }
  if (isa<tt::LoadOp>(op)) {
    AxisBelief inputs = meet(op->getOperands());
    return {false, inputs.maybeRepeated, false, inputs.isUniform};
  }
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    AxisBelief result = meet(op->getOperands().drop_front());
    result.isUniform &= of(select.getCondition()).isUniform;
    return result;
  }
  if (isNamed(op, "ttg.convert_layout"))
    return of(op->getOperand(0));
  if (!op->hasTrait<OpTrait::Elementwise>() || !isMemoryEffectFree(op) ||
      op->getNumOperands() == 0 || isa<tt::ElementwiseInlineAsmOp>(op))
    return {};
  if (op->getNumOperands() == 2)
    return combine(op, of(op->getOperand(0)), of(op->getOperand(1)));
  return meet(op->getOperands());
}

void setHintToOne(Operation *op, StringRef name) {
  if (op->hasAttr(name))
    return;
  int64_t rank = shapeOf(op->getResult(0)).size();
  Builder b(op->getContext());
  op->setAttr(name, b.getI32TensorAttr(SmallVector<int32_t>(rank, 1)));
}

/// A layout's text, and the part of it between the brackets of one list.
static std::pair<StringRef, StringRef> findBlockedField(Type type,
                                                        StringRef name) {
  auto block = dyn_cast<RankedTensorType>(type);
  auto layout =
      dyn_cast_or_null<OpaqueAttr>(block ? block.getEncoding() : nullptr);
  if (!layout || !layout.getAttrData().starts_with("blocked<"))
    return {};
  StringRef text = layout.getAttrData();
  return {text, text.split(name).second.split('[').second.split(']').first};
}

SmallVector<int64_t> getBlockedField(Type type, StringRef name) {
  SmallVector<int64_t> numbers;
  for (StringRef part : llvm::split(findBlockedField(type, name).second, ','))
    if (int64_t number = 0; llvm::to_integer(part.trim(), number))
      numbers.push_back(number);
  return numbers;
}

Type withBlockedField(Type type, StringRef name, ArrayRef<int64_t> numbers) {
  auto [text, field] = findBlockedField(type, name);
  std::string changed(text.begin(), field.begin());
  llvm::raw_string_ostream os(changed);
  llvm::interleaveComma(numbers, os);
  changed.append(field.end(), text.end());
  auto block = cast<RankedTensorType>(type);
  auto layout = cast<OpaqueAttr>(block.getEncoding());
  return block.cloneWithEncoding(
      OpaqueAttr::get(layout.getDialectNamespace(), changed, layout.getType()));
}

} // namespace errata
