//===- DescriptorKept.cpp - A descriptor that outlives its trip -----------===//
//
// Each op that makes a descriptor has one place in memory for it, which it
// overwrites on every trip of a loop.
//
//===----------------------------------------------------------------------===//

#include "Effects.h"
#include "Pipelining.h"

namespace errata {

/// For how many later trips the result of `make` is still read after `make` has
/// run again.
static int countTripsKept(tt::MakeTensorDescOp make, scf::ForOp loop) {
  int kept = 0;
  SmallVector<Value> holders = {make};
  for (int age = 1; age <= int(loop.getNumRegionIterArgs()); ++age) {
    SmallVector<Value> next;
    for (auto [variable, yielded] :
         llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues()))
      if (llvm::is_contained(holders, yielded))
        next.push_back(variable);
    for (Value variable : next)
      for (Operation *user : variable.getUsers())
        if (precedes(make, user))
          kept = age;
    holders = next;
  }
  return kept;
}

static Detector descriptorKept("descriptor-kept", [](Search &search) {
  for (auto make : search.all<tt::MakeTensorDescOp>()) {
    auto loop = dyn_cast<scf::ForOp>(make->getParentOp());
    int kept = loop ? countTripsKept(make, loop) : 0;
    if (kept == 0 || !search.hit(make))
      continue;
    ImplicitLocOpBuilder b(make.getLoc(), make);
    Value trip = arith::DivUIOp::create(
        b,
        arith::SubIOp::create(b, loop.getInductionVar(), loop.getLowerBound()),
        loop.getStep());
    Value turn = arith::RemUIOp::create(
        b, trip, createInteger(b, trip.getType(), kept + 1));
    // The branches follow one another, since Triton merges two equal arms.
    Value made = *llvm::find_if(loop.getRegionIterArgs(), [&](Value variable) {
      return variable.getType() == make.getType();
    });
    for (int copy = 0; copy <= kept; ++copy) {
      Value isItsTurn =
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, turn,
                                createInteger(b, turn.getType(), copy));
      auto branch = scf::IfOp::create(b, make.getType(), isItsTurn,
                                      /*withElseRegion=*/true);
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(branch.thenBlock());
      scf::YieldOp::create(b, b.clone(*make)->getResults());
      b.setInsertionPointToStart(branch.elseBlock());
      scf::YieldOp::create(b, made);
      made = branch.getResult(0);
    }
    replaceOp(make, made);
    stopPrefetching(loop);
  }
});

} // namespace errata
