//===- BlockPointerMerge.cpp - Block pointers that control flow chooses ---===//
//
// Triton carries only a block pointer's offsets through branches and loops, and
// takes the rest from one `make_block_ptr`. It aborts on a `while`, a select or
// an early `return`. The cure carries every field.
//
//===----------------------------------------------------------------------===//

#include "EarlyReturns.h"

#include "graft/Analysis/ValueFlow.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace errata {

static bool isBlockPointer(Value value) {
  return tt::isTensorPointerType(value.getType());
}

static bool isStructured(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op);
}

namespace {
/// Where a block pointer may have been made.
struct Makers {
  int count = 0;
  /// Whether it got here only in ways that `Fields` can follow.
  bool isTraceable = true;
  /// Whether it got here only in ways that Triton can follow.
  bool isPlain = true;

  explicit Makers(Value pointer) {
    llvm::SetVector<Value> seen;
    seen.insert(pointer);
    for (size_t next = 0; next < seen.size(); ++next) {
      Value value = seen[next];
      Operation *op = value.getDefiningOp();
      if (isa_and_present<tt::MakeTensorPtrOp>(op)) {
        ++count;
      } else if (isa_and_present<tt::AdvanceOp, arith::SelectOp>(op)) {
        isPlain &= isa<tt::AdvanceOp>(op);
        seen.insert_range(
            llvm::make_filter_range(op->getOperands(), isBlockPointer));
      } else {
        Operation *owner = op ? op : value.getParentBlock()->getParentOp();
        isTraceable &= isStructured(owner);
        isPlain &= isa<scf::ForOp, scf::IfOp>(owner);
        seen.insert_range(graft::getIncomingInFunction(value));
      }
    }
  }
};

/// The operands of a `tt.make_tensor_ptr` that would give each block pointer.
class Fields {
public:
  explicit Fields(ModuleOp module) {
    SmallVector<Operation *> merges;
    module.walk([&](Operation *op) {
      if (isStructured(op))
        merges.push_back(op);
    });
    for (Operation *op : merges)
      receive(op);
    SmallVector<Operation *> senders;
    module.walk([&](Operation *op) {
      if (isa<scf::ForOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp>(op))
        senders.push_back(op);
    });
    for (Operation *op : senders)
      for (unsigned place : llvm::seq(op->getNumOperands()))
        if (Value pointer = op->getOperand(place); isBlockPointer(pointer)) {
          op->insertOperands(op->getNumOperands(), get(pointer));
          // This leaves what used to be carried without uses.
          ImplicitLocOpBuilder b(op->getLoc(), op);
          op->setOperand(place, remake(b, pointer));
        }
  }

  Value remake(ImplicitLocOpBuilder &b, Value pointer) {
    SmallVector<Value> fields = get(pointer);
    size_t rank = fields.size() / 3;
    ArrayRef<Value> rest = ArrayRef(fields).drop_front();
    return tt::MakeTensorPtrOp::create(
        b, pointer.getType(), fields[0], rest.take_front(rank),
        rest.slice(rank, rank), rest.take_back(rank),
        llvm::to_vector(llvm::reverse(llvm::seq<int32_t>(rank))));
  }

private:
  static SmallVector<Type> getTypes(Value pointer) {
    auto block = cast<RankedTensorType>(tt::getPointeeType(pointer.getType()));
    Builder b(pointer.getContext());
    SmallVector<Type> types = {tt::PointerType::get(block.getElementType(), 1)};
    types.append(2 * block.getRank(), b.getI64Type());
    types.append(block.getRank(), b.getI32Type());
    return types;
  }

  /// Gives `op` arguments and results for the fields, after those that it has.
  void receive(Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (Value pointer : llvm::filter_to_vector(
                 SmallVector<Value>(block.getArguments()), isBlockPointer))
          for (Type type : getTypes(pointer))
            known[pointer].push_back(block.addArgument(type, op->getLoc()));
    if (llvm::none_of(op->getResults(), isBlockPointer))
      return;
    OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                         op->getResultTypes(), op->getAttrs());
    for (Value result :
         llvm::make_filter_range(op->getResults(), isBlockPointer))
      state.addTypes(getTypes(result));
    for (Region &region : op->getRegions())
      state.addRegion()->takeBody(region);
    Operation *wider = OpBuilder(op).create(state);
    ValueRange old = wider->getResults().take_front(op->getNumResults());
    ValueRange added = wider->getResults().drop_front(old.size());
    for (Value result : llvm::make_filter_range(old, isBlockPointer)) {
      known[result] = added.take_front(getTypes(result).size());
      added = added.drop_front(known[result].size());
    }
    op->replaceAllUsesWith(old);
    op->erase();
  }

  SmallVector<Value> get(Value pointer) {
    if (auto found = known.find(pointer); found != known.end())
      return found->second;
    Operation *op = pointer.getDefiningOp();
    if (isa<tt::MakeTensorPtrOp>(op))
      return op->getOperands();
    ImplicitLocOpBuilder b(op->getLoc(), op);
    SmallVector<Value> fields;
    if (auto select = dyn_cast<arith::SelectOp>(op)) {
      SmallVector<Value> first = get(select.getTrueValue());
      for (auto [yes, no] : llvm::zip(first, get(select.getFalseValue())))
        fields.push_back(
            arith::SelectOp::create(b, select.getCondition(), yes, no));
    } else {
      auto advance = cast<tt::AdvanceOp>(op);
      fields = get(advance.getPtr());
      ValueRange steps = advance.getOffsets();
      for (auto [offset, step] :
           llvm::zip(MutableArrayRef(fields).take_back(steps.size()), steps))
        offset = arith::AddIOp::create(b, offset, step);
    }
    return known[pointer] = fields;
  }

  DenseMap<Value, SmallVector<Value>> known;
};
} // namespace

static SmallVector<Operation *> getBlockAccesses(ModuleOp module) {
  SmallVector<Operation *> accesses;
  module.walk([&](Operation *op) {
    if (isa<tt::LoadOp, tt::StoreOp>(op) && isBlockPointer(op->getOperand(0)))
      accesses.push_back(op);
  });
  return accesses;
}

static Operation *findUntraceable(ModuleOp module) {
  for (Operation *access : getBlockAccesses(module))
    if (!Makers(access->getOperand(0)).isTraceable)
      return access;
  return nullptr;
}

static Detector blockPointerMerge("block-pointer-merge", [](Search &search) {
  auto isMerged = [](Operation *op) {
    return (isStructured(op) ||
            isa<arith::SelectOp, tt::CallOp, BranchOpInterface>(op)) &&
           (llvm::any_of(op->getOperands(), isBlockPointer) ||
            llvm::any_of(op->getResults(), isBlockPointer));
  };
  if (llvm::none_of(search.all<Operation *>(), isMerged))
    return;
  OwningOpRef<ModuleOp> copy = search.inlinedCopy();
  for (Operation *access : getBlockAccesses(*copy))
    if (Makers makers(access->getOperand(0));
        makers.count > 1 || !makers.isPlain)
      search.hit(access);
  // Triton fails on one that a `while` carries even if nothing accesses it.
  copy->walk([&](scf::WhileOp loop) {
    if (search.findings.empty() &&
        llvm::any_of(loop.getInits(), isBlockPointer))
      search.hit(loop);
  });
  if (search.findings.empty() || !search.shouldCure)
    return;
  if (findUntraceable(*copy)) {
    for (auto function : search.all<tt::FuncOp>())
      removeEarlyReturns(function);
    copy = search.inlinedCopy();
  }
  if (Operation *access = findUntraceable(*copy))
    return search.refuse(access,
                         "this block pointer passes through a call that "
                         "is not inlined; use plain pointers");

  search.module.getBodyRegion().takeBody(copy->getBodyRegion());
  Fields fields(search.module);
  for (Operation *access : getBlockAccesses(search.module)) {
    ImplicitLocOpBuilder b(access->getLoc(), access);
    access->setOperand(0, fields.remake(b, access->getOperand(0)));
  }
  PassManager cleanup(search.module.getContext());
  cleanup.addPass(createCanonicalizerPass());
  (void)cleanup.run(search.module);
});

} // namespace errata
