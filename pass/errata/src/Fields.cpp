//===- Fields.cpp - Carries what a value was made of, in its place --------===//

#include "Fields.h"

#include "graft/Analysis/ValueFlow.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace errata {

static bool isMaker(Operation *op) {
  return isa_and_present<tt::MakeTensorPtrOp, tt::MakeTensorDescOp>(op);
}

Makers::Makers(Value value) {
  auto isAlike = [type = value.getType()](Value other) {
    return other.getType() == type;
  };
  llvm::SetVector<Value> seen;
  seen.insert(value);
  for (size_t next = 0; next < seen.size(); ++next) {
    Value source = seen[next];
    Operation *op = source.getDefiningOp();
    if (isMaker(op)) {
      ops.push_back(op);
    } else if (isa_and_present<tt::AdvanceOp, arith::SelectOp>(op)) {
      isPlain &= isa<tt::AdvanceOp>(op);
      seen.insert_range(llvm::make_filter_range(op->getOperands(), isAlike));
    } else {
      Operation *owner = op ? op : source.getParentBlock()->getParentOp();
      isTraceable &= isStructured(owner);
      isPlain &= isa<scf::ForOp, scf::IfOp>(owner);
      seen.insert_range(graft::getIncomingInFunction(source));
    }
  }
}

namespace {
/// The operands with which a maker would give each value of a kind.
class Fields {
public:
  Fields(ModuleOp module, bool (*isOfKind)(Value), bool keepsValues)
      : isOfKind(isOfKind) {
    SmallVector<Operation *> merges;
    module.walk([&](Operation *op) {
      if (isStructured(op))
        merges.push_back(op);
      else if (isMaker(op))
        models.try_emplace(op->getResult(0).getType(), op);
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
        if (Value pointer = op->getOperand(place); isOfKind(pointer)) {
          op->insertOperands(op->getNumOperands(), get(pointer));
          if (keepsValues)
            continue;
          // This leaves what used to be carried without uses.
          ImplicitLocOpBuilder b(op->getLoc(), op);
          op->setOperand(place,
                         remake(b, pointer, models.lookup(pointer.getType())));
        }
  }

  Value remake(ImplicitLocOpBuilder &b, Value pointer, Operation *model) {
    SmallVector<Value> fields = get(pointer);
    Operation *maker = b.clone(*model);
    maker->setOperands(fields);
    maker->setLoc(b.getLoc());
    return maker->getResult(0);
  }

  SmallVector<Value> get(Value pointer) {
    if (auto found = known.find(pointer); found != known.end())
      return found->second;
    Operation *op = pointer.getDefiningOp();
    if (isMaker(op))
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

private:
  SmallVector<Type> getTypes(Value pointer) {
    return llvm::to_vector(models.lookup(pointer.getType())->getOperandTypes());
  }

  /// Gives `op` arguments and results for the fields, after those that it has.
  void receive(Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (Value pointer : llvm::filter_to_vector(
                 SmallVector<Value>(block.getArguments()), isOfKind))
          for (Type type : getTypes(pointer))
            known[pointer].push_back(block.addArgument(type, op->getLoc()));
    if (llvm::none_of(op->getResults(), isOfKind))
      return;
    OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                         op->getResultTypes(), op->getAttrs());
    for (Value result : llvm::make_filter_range(op->getResults(), isOfKind))
      state.addTypes(getTypes(result));
    for (Region &region : op->getRegions())
      state.addRegion()->takeBody(region);
    Operation *wider = OpBuilder(op).create(state);
    ValueRange old = wider->getResults().take_front(op->getNumResults());
    ValueRange added = wider->getResults().drop_front(old.size());
    for (Value result : llvm::make_filter_range(old, isOfKind)) {
      known[result] = added.take_front(getTypes(result).size());
      added = added.drop_front(known[result].size());
    }
    op->replaceAllUsesWith(old);
    op->erase();
  }

  bool (*isOfKind)(Value);
  /// An op that makes each type.
  DenseMap<Type, Operation *> models;
  DenseMap<Value, SmallVector<Value>> known;
};
} // namespace

static void dropUnusedFields(ModuleOp module) {
  PassManager cleanup(module.getContext());
  cleanup.addPass(createCanonicalizerPass());
  (void)cleanup.run(module);
}

void carryFields(ModuleOp module, bool (*isOfKind)(Value),
                 ArrayRef<Operation *> accesses) {
  auto models = llvm::map_to_vector(accesses, [](Operation *access) {
    return Makers(access->getOperand(0)).ops.front();
  });
  Fields fields(module, isOfKind, /*keepsValues=*/false);
  for (auto [access, model] : llvm::zip(accesses, models)) {
    ImplicitLocOpBuilder b(access->getLoc(), access);
    access->setOperand(0, fields.remake(b, access->getOperand(0), model));
  }
  dropUnusedFields(module);
}

void exposeFields(ModuleOp module, bool (*isOfKind)(Value),
                  ArrayRef<Operation *> accesses,
                  function_ref<void(Operation *, ValueRange)> visit) {
  Fields fields(module, isOfKind, /*keepsValues=*/true);
  for (Operation *access : accesses)
    visit(access, fields.get(access->getOperand(0)));
  dropUnusedFields(module);
}

} // namespace errata
