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

#include "graft/Analysis/ValueFlow.h"
#include "graft/Support/Launch.h"
#include "mlir/IR/Matchers.h"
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

static Value skipRearrangements(Value value) {
  while (isRearrangement(value.getDefiningOp()) &&
         value.getDefiningOp()->getNumOperands() == 1)
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// Whether `add` is all that lies between an argument and its accesses.
static bool isWholeOffset(AddPtrOp add) {
  auto base = dyn_cast<BlockArgument>(skipRearrangements(add.getPtr()));
  return base && isa<FuncOp>(base.getOwner()->getParentOp()) &&
         llvm::all_of(add->getUsers(), [](Operation *user) {
           return getPointerAndMask(user).first;
         });
}

/// In `x - x / n * n` and its kin, the op that reduces `x`; otherwise null.
static Operation *getSpelledRemainder(Operation *op) {
  if (!isa_and_present<SubIOp, XOrIOp>(op))
    return nullptr;
  Operation *rounded = op->getOperand(1).getDefiningOp();
  if (!isa_and_present<MulIOp, ShLIOp>(rounded))
    return nullptr;
  // A fast division takes a few ops: `(umulhi(x, magic) + x) >> shift`.
  SetVector<Value> parts(llvm::from_range, rounded->getOperands());
  for (size_t next = 0; next < parts.size() && next < 12; ++next) {
    Operation *part = parts[next].getDefiningOp();
    if (!part || parts[next] == op->getOperand(0) || !isPure(part))
      continue;
    if (isa<DivSIOp, DivUIOp, ShRSIOp, ShRUIOp, MulhiUIOp>(part) &&
        part->getOperand(0) == op->getOperand(0))
      return part;
    parts.insert_range(part->getOperands());
  }
  return nullptr;
}

/// Whether the kernel expects `value`, which is made by dividing by `divisor`,
/// to be negative at times.
static bool isSignRepaired(Value value, Value divisor) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    auto hasOperand = [&](auto &&test) {
      return llvm::any_of(user->getOperands(), test);
    };
    if (isa<math::AbsIOp, arith::BitcastOp, triton::BitcastOp>(user))
      return true;
    if (auto mask = dyn_cast<AndIOp>(user))
      return !roundsDown(mask);
    if (auto compare = dyn_cast<CmpIOp>(user);
        compare && compare.getPredicate() <= CmpIPredicate::ne)
      return false;
    if (isa<CmpIOp, MaxSIOp>(user))
      return hasOperand([](Value each) {
        auto bound = dyn_cast_if_present<IntegerAttr>(getUniformConstant(each));
        return bound && (bound.getInt() == 0 || bound.getInt() == -1);
      });
    if (isa<AddIOp>(user))
      return hasOperand([&](Value each) {
        return skipRearrangements(each) == skipRearrangements(divisor);
      });
    if (getSpelledRemainder(user) || isa<RemSIOp>(user))
      return isSignRepaired(user->getResult(0), user->getOperand(1));
    return (isRearrangement(user) || isa<ExtSIOp, DivSIOp, ShRSIOp>(user)) &&
           isSignRepaired(user->getResult(0), divisor);
  });
}

/// Whether the low bits of an operand of `op` may depend on high ones.
static bool hasQuotient(Operation *op) {
  return llvm::any_of(op->getOperands(), [](Value operand) {
    return isa_and_present<DivSIOp, DivUIOp, RemSIOp, RemUIOp>(
        operand.getDefiningOp());
  });
}

/// Whether the kernel takes both the quotient and the remainder, as it does to
/// turn a flat index into coordinates.
static bool isDecomposed(Value dividend) {
  return llvm::any_of(dividend.getUsers(), llvm::IsaPred<DivSIOp, DivUIOp>) &&
         llvm::any_of(dividend.getUsers(), llvm::IsaPred<RemSIOp, RemUIOp>);
}

namespace {
/// Why a value is wanted, from the weakest reason to the strongest.
enum class Purpose : uint8_t {
  /// It goes into something that wraps, such as a hash.
  Bits,
  /// It decides whether an access happens.
  Guard,
  Address,
};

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
      : flow(flow), ranges(ranges), natures(flow, ranges) {}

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
  Kind getWorstKind(Operation *op) const;
  bool comparesPositions(Operation *op) const;
  bool reducesPosition(Operation *op, Purpose purpose) const;
  bool isNearPosition(Value value) const;
  bool decide();
  void report(Operation *op, Purpose purpose) const;

  const Flow &flow;
  const RangeAnalysis &ranges;
  Natures natures;
  Plan plan;
  /// The wide values, and the 64-bit ones that they lead to.
  SetVector<Value> positions;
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
    else if (isWholeOffset(add) && hasWidth(offset.get(), 32))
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

Kind Selector::getWorstKind(Operation *op) const {
  return std::max(natures.getKind(op->getOperands().front()),
                  natures.getKind(op->getOperands().back()));
}

bool Selector::comparesPositions(Operation *op) const {
  Kind kind = getWorstKind(op);
  auto isEvidence = [&](Value side) {
    // Triton passes a size in 64 bits only if it needs them.
    bool isLargeSize = hasWidth(side, 64) && !isUnsignedOp(op) &&
                       isa<BlockArgument>(skipRearrangements(side));
    return isLargeSize || isNearPosition(side);
  };
  return kind <= Kind::Grid ||
         (kind < Kind::Hash && llvm::any_of(op->getOperands(), isEvidence));
}

bool Selector::reducesPosition(Operation *op, Purpose purpose) const {
  Operation *quotient = getSpelledRemainder(op);
  Operation *reducer = quotient ? quotient : op;
  Value dividend = reducer->getOperand(0);
  Value divisor = reducer->getOperands().back();
  Kind kind = natures.getKind(dividend), worst = getWorstKind(reducer);
  bool isShift = isa<ShRSIOp, ShRUIOp>(reducer);
  if (isa<MulhiUIOp>(reducer))
    return false;
  // `x << a >> b` takes a field out of `x`.
  if (isShift && dividend.getDefiningOp<ShLIOp>() &&
      !positions.contains(dividend))
    return false;
  if (isa<AndIOp>(op))
    return worst <= Kind::Grid;
  if (isa<MinSIOp, MinUIOp, MaxSIOp, MaxUIOp>(op))
    return purpose == Purpose::Bits ? worst <= Kind::Count
           : isUnsignedOp(op)       ? comparesPositions(op)
                                    : worst < Kind::Hash;
  if (worst == Kind::Hash)
    return false;
  if (kind <= Kind::Count || (kind == Kind::Grid && isDecomposed(dividend)))
    return true;
  // As in `tl.cdiv` of a loaded length.
  if (kind == Kind::Grid && !natures.get(dividend).hasProduct &&
      isa<DivSIOp, DivUIOp>(op))
    return true;
  // A signed value that has wrapped is negative half of the time. A kernel that
  // takes no care of that in an index cannot mean it to wrap.
  if (purpose == Purpose::Bits || isUnsignedOp(reducer) ||
      isa<math::AbsIOp>(op) || isSignRepaired(op->getResult(0), divisor))
    return false;
  // A hash keeps only its top bits, so it is shifted far.
  if (isShift)
    return kind == Kind::Grid ||
           (purpose == Purpose::Address && ranges.getRange(divisor)->max < 16);
  return purpose == Purpose::Address || (!quotient && !isa<RemSIOp>(op));
}

/// Whether `value` is a position, give or take a term.
bool Selector::isNearPosition(Value value) const {
  if (natures.getKind(value) > Kind::Grid)
    return false;
  SetVector<Value> terms(llvm::from_range, ValueRange(value));
  for (size_t next = 0; next < terms.size(); ++next) {
    if (positions.contains(terms[next]))
      return true;
    Operation *op = terms[next].getDefiningOp();
    if (isRearrangement(op) || isExtension(op) ||
        isa_and_present<AddIOp, SubIOp>(op))
      for (OpOperand *source : flow.getSources(terms[next]))
        terms.insert(source->get());
  }
  return false;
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
      if (purpose == Purpose::Bits ? getWorstKind(op) > Kind::Count
                                   : !comparesPositions(op))
        return false;
      for (OpOperand &side : op->getOpOperands())
        read(side, std::min(purpose, Purpose::Guard), Need::WholeUnlessHash);
    } else {
      if (!reducesPosition(op, purpose))
        return false;
      enter(op->getResult(0), purpose, Need::WholeUnlessHash);
    }
    return true;
  });
  return undecided.size() + refusedHashes.size() != count;
}

void Selector::report(Operation *op, Purpose purpose) const {
  if (purpose == Purpose::Bits || isa<AndIOp>(op))
    return;
  bool mayBeNegative = purpose == Purpose::Address &&
                       isa<DivSIOp, RemSIOp>(op) &&
                       !isSignRepaired(op->getResult(0), op->getOperand(1));
  if (getWorstKind(op) == Kind::Hash && !mayBeNegative)
    op->emitRemark("this reads a hash, which wraps at 32 bits as before");
  else
    op->emitWarning("cannot tell whether this reads a hash or a position, so "
                    "it wraps at 32 bits as before; for a position, cast a "
                    "factor to tl.int64");
}

Plan Selector::finish(ModuleOp module) {
  do {
    while (!waiting.empty())
      visit(waiting.pop_back_val());
    // A comparison of a position masks data, if it masks no access.
    module.walk([&](CmpIOp compare) {
      if (llvm::any_of(compare->getOperands(),
                       [&](Value side) { return isNearPosition(side); }))
        want(compare, Purpose::Guard);
    });
  } while (!waiting.empty() || decide());

  for (auto [op, purpose] : undecided)
    report(op, purpose);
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
