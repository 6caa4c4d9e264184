//===- PipelineSharedOperand.cpp - One buffer too few for wgmma -----------===//

#include "Erratum.h"

namespace errata {

/// The allocation of shared memory that `view` is part of, or null.
static Operation *getAllocation(Value view) {
  Operation *op = view.getDefiningOp();
  while (op && op->getName().getStringRef().starts_with("ttg.memdesc_"))
    op = op->getOperand(0).getDefiningOp();
  return isNamed(op, "ttg.local_alloc") ? op : nullptr;
}

/// Whether the pipeliner fills every slot of `ring` before `loop` starts. Each
/// trip then refills the slot that it has just given to its dot.
static bool hasNoSpareSlot(Operation *ring, scf::ForOp loop) {
  auto type = dyn_cast<OpaqueType>(ring->getResult(0).getType());
  StringRef shape = type ? type.getTypeData().split('<').second : "";
  int slots = 0, filled = 0;
  if (ring->getNumOperands() > 0 || shape.consumeInteger(10, slots))
    return false;
  bool isRefilled = false;
  for (Operation *slot : ring->getUsers())
    for (Operation *user : slot->getUsers()) {
      StringRef name = user->getName().getStringRef();
      if (!name.ends_with("copy_global_to_local") &&
          name != "ttng.async_tma_gather")
        continue;
      isRefilled |= loop->isAncestor(user);
      filled += !loop->isAncestor(user);
    }
  return isRefilled && filled >= slots;
}

/// Whether a wait for all dots follows `dot`, before the next copy starts.
static bool isAwaitedInTime(Operation *dot) {
  for (Operation *op = dot->getNextNode(); op; op = op->getNextNode()) {
    StringRef name = op->getName().getStringRef();
    if (name.ends_with("copy_global_to_local"))
      return false;
    if (name != "ttng.warp_group_dot_wait")
      continue;
    auto properties = cast<DictionaryAttr>(op->getPropertiesAsAttribute());
    if (properties.getAs<IntegerAttr>("pendings").getInt() == 0)
      return true;
  }
  return false;
}

static Detector sharedOperand("pipeline-shared-operand", [](Search &search) {
  for (Operation *dot : search.all<Operation *>()) {
    auto loop = dot->getParentOfType<scf::ForOp>();
    if (!loop || !isNamed(dot, "ttng.warp_group_dot"))
      continue;
    NamedAttrList properties(
        dyn_cast_or_null<DictionaryAttr>(dot->getPropertiesAsAttribute()));
    auto isAsync = dyn_cast_or_null<BoolAttr>(properties.get("isAsync"));
    bool isOverwritten = llvm::any_of(dot->getOperands(), [&](Value operand) {
      Operation *ring = getAllocation(operand);
      return ring && hasNoSpareSlot(ring, loop);
    });
    if (!isAsync || !isAsync.getValue() || !isOverwritten ||
        isAwaitedInTime(dot) || !search.hit(dot))
      continue;
    MLIRContext *context = dot->getContext();
    properties.set("isAsync", BoolAttr::get(context, false));
    (void)dot->setPropertiesFromAttribute(properties.getDictionary(context),
                                          [&] { return dot->emitError(); });
  }
});

} // namespace errata
