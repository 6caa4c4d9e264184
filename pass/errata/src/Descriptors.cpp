//===- Descriptors.cpp - The uses of descriptors that a kernel makes ------===//

#include "Descriptors.h"

namespace errata {

DescriptorUses::DescriptorUses(Search &search) {
  auto paddingOf = [](Operation *op) {
    return cast<tt::MakeTensorDescOp>(op).getPadding();
  };
  for (Operation *op : search.all<Operation *>()) {
    bool passesOn = isStructured(op) ||
                    isa<scf::YieldOp, scf::ConditionOp, arith::SelectOp>(op);
    for (Value operand :
         llvm::make_filter_range(op->getOperands(), isDescriptor)) {
      Makers made(operand);
      if (!passesOn && made.ops.empty())
        continue;
      if (!passesOn && operand.getDefiningOp<tt::MakeTensorDescOp>()) {
        direct.push_back(op);
        continue;
      }
      canCarry &= made.isTraceable &&
                  llvm::all_equal(llvm::map_range(made.ops, paddingOf)) &&
                  !isa<tt::CallOp, tt::ReturnOp, BranchOpInterface>(op);
      if (!passesOn)
        carried.push_back(op);
    }
  }
}

bool visitExtents(Search &search,
                  function_ref<bool(tt::MakeTensorDescOp)> isChosen,
                  function_ref<void(Operation *, ValueRange)> visit) {
  DescriptorUses uses(search);
  auto mayBeChosen = [&](Value operand) {
    return isDescriptor(operand) &&
           llvm::any_of(Makers(operand).ops, [&](Operation *maker) {
             return isChosen(cast<tt::MakeTensorDescOp>(maker));
           });
  };
  for (SmallVector<Operation *> *ops : {&uses.direct, &uses.carried}) {
    llvm::erase_if(*ops, [&](Operation *op) {
      return llvm::none_of(op->getOperands(), mayBeChosen);
    });
    if (!llvm::all_of(*ops, [](Operation *op) {
          return isDescriptorRead(op) || isDescriptorWrite(op);
        }))
      return false;
  }
  if (!uses.carried.empty() && !uses.canCarry)
    return false;

  if (!search.shouldCure)
    return true;
  for (Operation *op : uses.direct)
    visit(op,
          op->getOperand(0).getDefiningOp<tt::MakeTensorDescOp>().getShape());
  if (!uses.carried.empty())
    exposeFields(search.module, isDescriptor, uses.carried,
                 [&](Operation *op, ValueRange fields) {
                   visit(op, fields.slice(1, getStarts(op).size()));
                 });
  return true;
}

} // namespace errata
