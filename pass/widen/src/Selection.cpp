//===- Selection.cpp - Finds the values that must not wrap ----------------===//
//
// What is added to a large tensor's address is a position, and so is all that
// it is the sum or product of. A division, a shift or a comparison is
// different: it also makes sense of a value that has wrapped on purpose. The
// walk goes on through those only with evidence, and otherwise leaves things as
// they were.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

#include "graft/Support/Launch.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::triton;

namespace graft::widen {

bool mayPointFar(Value pointer) {
  return llvm::any_of(getPointerOrigins(pointer), [](BlockArgument origin) {
    return !origin || mayBeLarge(origin);
  });
}

static bool isPointer(Value value) {
  return isa<PointerType, TensorDescType>(getElementTypeOrSelf(value));
}

/// Whether `add` is all that lies between an argument and its accesses.
static bool isWholeOffset(AddPtrOp add) {
  auto base = dyn_cast<BlockArgument>(skipRearrangements(add.getPtr()));
  return base && isa<FuncOp>(base.getOwner()->getParentOp()) &&
         llvm::all_of(add->getUsers(), [](Operation *user) {
           return getPointerAndMask(user).first;
         });
}

/// Whether the low bits of an operand of `op` may depend on high ones.
static bool hasQuotient(Operation *op) {
  return llvm::any_of(op->getOperands(), [](Value operand) {
    return isa_and_present<DivSIOp, DivUIOp, RemSIOp, RemUIOp>(
        operand.getDefiningOp());
  });
}

namespace {
/// How much of a value is wanted.
enum class Need : uint8_t {
  LowHalf,
  /// All of it, unless it looks like a hash.
  WholeUnlessHash,
  Whole,
};

class Selector {
public:
  Selector(const Flow &flow, const RangeAnalysis &ranges)
      : flow(flow), ranges(ranges), natures(flow, ranges),
        evidence(flow, ranges, natures, positions) {}

  void want(Value value, Purpose purpose, Need need = Need::LowHalf);
  void addRoots(Operation *op);
  Plan finish(ModuleOp module);

private:
  struct Visit {
    Value value;
    Purpose purpose;
    Need need;
  };

  void read(OpOperand &use, Purpose purpose, Need need);
  void visit(Visit at);
  void enter(Value value, Purpose purpose, Need need);
  bool isLowBits(AndIOp op) const;
  bool decide();

  const Flow &flow;
  const RangeAnalysis &ranges;
  Natures natures;
  Plan plan;
  /// The wide values, and the 64-bit ones that they lead to.
  SetVector<Value> positions;
  Evidence evidence;
  SmallVector<Visit> waiting;
  DenseSet<std::tuple<Value, Purpose, Need>> seen;
  /// The ops that the walk has stopped at, for want of evidence so far.
  llvm::MapVector<Operation *, Purpose> undecided;
  llvm::MapVector<Value, Purpose> refusedHashes;
};
} // namespace

void Selector::want(Value value, Purpose purpose, Need need) {
  if (value && seen.insert({value, purpose, need}).second)
    waiting.push_back({value, purpose, need});
}

void Selector::read(OpOperand &use, Purpose purpose, Need need) {
  if (hasWidth(use.get(), 32))
    plan.readers.insert(&use);
  want(use.get(), purpose, need);
}

static bool mayAccessMemory(Operation *op) {
  return !isMemoryEffectFree(op) || llvm::any_of(op->getResults(), isPointer);
}

void Selector::addRoots(Operation *op) {
  want(getPointerAndMask(op).second, Purpose::Guard);
  if (auto add = dyn_cast<AddPtrOp>(op)) {
    OpOperand &offset = add.getOffsetMutable();
    if (mayPointFar(add.getPtr()))
      read(offset, Purpose::Address, Need::Whole);
    // What stays within a small tensor is right even if it wraps on the way.
    else if (offset.get().getDefiningOp<ExtUIOp>() ||
             (isWholeOffset(add) && hasWidth(offset.get(), 32)))
      want(offset.get(), Purpose::Address);
    else
      read(offset, Purpose::Address, Need::WholeUnlessHash);
  } else if (isa<IntToPtrOp, MakeTensorPtrOp, AdvanceOp, MakeTensorDescOp,
                 DescriptorLoadOp, DescriptorStoreOp, DescriptorReduceOp,
                 DescriptorGatherOp, DescriptorScatterOp>(op)) {
    for (Value operand : op->getOperands())
      if (getShape(operand).size() < 2)
        want(operand, Purpose::Address,
             hasWidth(operand, 64) ? Need::Whole : Need::LowHalf);
  } else if (isa<PtrToIntOp>(op)) {
    // The sums may be stored, or be given to inline assembly.
    SetVector<Value> addresses(llvm::from_range, op->getResults());
    for (size_t next = 0; next < addresses.size(); ++next)
      for (Operation *user : addresses[next].getUsers())
        if (isRearrangement(user) || isa<AddIOp, SubIOp>(user))
          addresses.insert_range(user->getResults());
    for (Value address : addresses)
      want(address, Purpose::Address, Need::Whole);
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    if (mayAccessMemory(op))
      want(loop.getInductionVar(), Purpose::Guard, Need::WholeUnlessHash);
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    if (mayAccessMemory(op))
      want(loop.getConditionOp().getCondition(), Purpose::Guard);
  } else if (isa<cf::CondBranchOp, AssertOp, AssumeOp>(op) ||
             (isa<scf::IfOp, SelectOp>(op) && mayAccessMemory(op))) {
    want(op->getOperand(0), Purpose::Guard);
  }
}

bool Selector::isLowBits(AndIOp op) const {
  return llvm::any_of(op->getOperands(), [&](Value mask) {
    return natures.getKind(mask) == Kind::Exact && ranges.isNonNegative(mask) &&
           fitsSigned(*ranges.getRange(mask));
  });
}

void Selector::enter(Value value, Purpose purpose, Need need) {
  if (need != Need::LowHalf && natures.getKind(value) != Kind::Exact) {
    positions.insert(value);
    if (hasWidth(value, 32))
      plan.wide.insert(value);
  }
  Operation *op = value.getDefiningOp();
  // An unsigned hash can index a large tensor as it is, and so can a clamped
  // one.
  bool mayBeHash = isa_and_present<ExtUIOp>(op) || readsHighBits(op);
  if (need == Need::Whole && mayBeHash)
    need = Need::WholeUnlessHash;
  if (isExtension(op) && need != Need::LowHalf)
    plan.readers.insert(&op->getOpOperand(0));
  for (OpOperand *source : flow.getSources(value))
    want(source->get(), purpose, need);
}

void Selector::visit(Visit at) {
  auto [value, purpose, need] = at;
  Operation *op = value.getDefiningOp();
  Purpose steering = std::min(purpose, Purpose::Guard);
  if (isa_and_present<SelectOp, scf::IfOp>(op))
    want(op->getOperand(0), steering);
  else if (auto loop = dyn_cast_if_present<scf::ForOp>(op))
    want(loop.getInductionVar(), steering, Need::WholeUnlessHash);
  else if (auto loop = dyn_cast_if_present<scf::WhileOp>(op))
    want(loop.getConditionOp().getCondition(), steering);
  else if (auto gather = dyn_cast_if_present<GatherOp>(op))
    want(gather.getIndices(), purpose);

  auto mask = dyn_cast_if_present<AndIOp>(op);
  if (mask && hasWidth(value, 1))
    return enter(value, purpose, need);
  if (mask && isLowBits(mask))
    return enter(value, hasQuotient(mask) ? steering : Purpose::Bits,
                 Need::LowHalf);
  // No hash becomes an index by losing its sign alone.
  if (isa_and_present<math::AbsIOp>(op) && need == Need::Whole)
    return enter(value, purpose, need);
  if (readsHighBits(op) || isa_and_present<CmpIOp>(op) ||
      (need != Need::LowHalf &&
       ((mask && !roundsDown(mask)) || getSpelledRemainder(op)))) {
    Purpose &strongest = undecided[op];
    strongest = std::max(strongest, purpose);
    return enter(value, Purpose::Bits, Need::LowHalf);
  }
  if (need == Need::WholeUnlessHash && natures.getKind(value) == Kind::Hash) {
    refusedHashes[value] = std::max(refusedHashes[value], purpose);
    return enter(value, Purpose::Bits, Need::LowHalf);
  }
  if (!flow.getSources(value).empty())
    return enter(value, purpose, need);
  // A cast to or from another width keeps its meaning.
  if (isa_and_present<TruncIOp, ExtSIOp, ExtUIOp>(op))
    want(op->getOperand(0), steering);
}

/// Goes on through the ops for which there is evidence by now.
bool Selector::decide() {
  natures.update(positions);
  size_t count = undecided.size() + refusedHashes.size();
  refusedHashes.remove_if([&](std::pair<Value, Purpose> entry) {
    if (natures.getKind(entry.first) == Kind::Hash)
      return false;
    enter(entry.first, entry.second, Need::WholeUnlessHash);
    return true;
  });
  undecided.remove_if([&](std::pair<Operation *, Purpose> entry) {
    auto [op, purpose] = entry;
    if (isa<CmpIOp>(op)) {
      if (purpose == Purpose::Bits ? evidence.getWorstKind(op) > Kind::Count
                                   : !evidence.comparesPositions(op))
        return false;
      for (OpOperand &side : op->getOpOperands())
        read(side, std::min(purpose, Purpose::Guard), Need::WholeUnlessHash);
    } else {
      if (!evidence.reducesPosition(op, purpose))
        return false;
      enter(op->getResult(0), purpose, Need::WholeUnlessHash);
    }
    return true;
  });
  return undecided.size() + refusedHashes.size() != count;
}

Plan Selector::finish(ModuleOp module) {
  do {
    while (!waiting.empty())
      visit(waiting.pop_back_val());
    // A comparison of a position masks data, if it masks no access.
    module.walk([&](CmpIOp compare) {
      if (llvm::any_of(compare->getOperands(), [&](Value side) {
            return evidence.isNearPosition(side);
          }))
        want(compare, Purpose::Guard);
    });
  } while (!waiting.empty() || decide());

  for (auto [op, purpose] : undecided)
    evidence.report(op, purpose);
  for (Value hash : refusedHashes.keys())
    emitWarning(hash.getLoc(),
                "this looks like a hash, so it wraps at 32 bits as before; "
                "for a position, cast a factor to tl.int64");
  return std::move(plan);
}

Plan select(ModuleOp module, const Flow &flow, const RangeAnalysis &ranges,
            ArrayRef<Value> offsets) {
  Selector selector(flow, ranges);
  for (Value offset : offsets)
    selector.want(offset, Purpose::Address, Need::Whole);
  module.walk([&](Operation *op) { selector.addRoots(op); });
  return selector.finish(module);
}

} // namespace graft::widen
