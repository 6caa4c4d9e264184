//===- Tickets.cpp - Tells the runtime which descriptor each use means ----===//

#include "Cpu/Tickets.h"

#include "../../runtime/Constants.h"
#include "Cpu/RuntimeCall.h"
#include "Rings.h"
#include "graft/Dialect/TT/Utils.h"

using namespace mlir;

namespace graft::tlx {

static SmallVector<Value> getDescriptors(ValueRange values) {
  return llvm::filter_to_vector(values, [](Value value) {
    return isa<tt::TensorDescType>(value.getType());
  });
}

static Value getTicket(const Tickets &tickets, Value descriptor,
                       Operation *user) {
  if (Value ticket = tickets.lookup(descriptor))
    return ticket;
  ImplicitLocOpBuilder b(user->getLoc(), user);
  return createInteger(b, b.getI64Type(), runtime::kNoTicket);
}

/// Adds an argument or a result for each one that is a descriptor.
static void addReceivers(Operation *op, Tickets &tickets) {
  OpBuilder b(op);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (!isa<tt::FuncOp>(op) || !block.isEntryBlock())
        for (Value argument : getDescriptors(block.getArguments()))
          tickets[argument] = block.addArgument(b.getI64Type(), op->getLoc());
  size_t count = getDescriptors(op->getResults()).size();
  if (!op->getNumRegions() || !count)
    return;
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.types.append(count, b.getI64Type());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  ValueRange results = b.create(state)->getResults();
  op->replaceAllUsesWith(results.drop_back(count));
  op->erase();
  for (auto [descriptor, ticket] :
       llvm::zip_equal(getDescriptors(results), results.take_back(count)))
    tickets[descriptor] = ticket;
}

/// Passes on the tickets of an op's descriptors, or checks them.
static void takeTickets(Operation *op, const Tickets &tickets) {
  if (auto branch = dyn_cast<BranchOpInterface>(op)) {
    for (unsigned index = 0; index < op->getNumSuccessors(); ++index) {
      SuccessorOperands passed = branch.getSuccessorOperands(index);
      for (Value descriptor : getDescriptors(passed.getForwardedOperands()))
        passed.append(getTicket(tickets, descriptor, op));
    }
    return;
  }
  for (Value descriptor : getDescriptors(op->getOperands())) {
    if (isa<scf::SCFDialect>(op->getDialect())) {
      op->insertOperands(op->getNumOperands(),
                         getTicket(tickets, descriptor, op));
    } else if (tickets.contains(descriptor) &&
               !isa<arith::SelectOp, DescriptorSlotOp, DescriptorLoadOp,
                    DescriptorStoreOp, DescriptorPrefetchOp>(op)) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      RuntimeCall(b, "tlxUseDescriptor").emit(tickets.at(descriptor));
    }
  }
}

Tickets issueTickets(tt::FuncOp kernel) {
  Tickets tickets;
  int64_t places = 0;
  kernel.walk([&](DescriptorSlotOp op) {
    auto make = op.getDescriptor().getDefiningOp<tt::MakeTensorDescOp>();
    if (!make || !isVarying(make))
      return;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    runtime::Ring ring{places, op.getCountAttr().getInt()};
    places += ring.count;
    tickets[make] =
        RuntimeCall(b, op.getSlot() ? "tlxFillPlace" : "tlxFillNextPlace")
            .with(ring)
            .emitFor(b.getI64Type(), op->getOperands().drop_front());
  });
  if (tickets.empty())
    return tickets;
  kernel.walk([&](Operation *op) { addReceivers(op, tickets); });
  kernel.walk([&](arith::SelectOp op) {
    if (!isa<tt::TensorDescType>(op.getType()))
      return;
    Value first = getTicket(tickets, op.getTrueValue(), op);
    Value second = getTicket(tickets, op.getFalseValue(), op);
    ImplicitLocOpBuilder b(op.getLoc(), op);
    tickets[op] = arith::SelectOp::create(b, op.getCondition(), first, second);
  });
  kernel.walk([&](Operation *op) { takeTickets(op, tickets); });
  return tickets;
}

} // namespace graft::tlx
