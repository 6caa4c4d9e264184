//===- RawOp.cpp - Changes an op's name and properties --------------------===//

#include "RawOp.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace graft;
using namespace graft::bridge;

RawOp RawOp::of(Operation *op) {
  RawOp raw{
      op->getName().getStringRef().str(), {}, op->getRawDictionaryAttrs()};
  if (op->getPropertiesStorageSize())
    if (auto properties =
            dyn_cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute()))
      raw.properties = properties;
  return raw;
}

Operation *bridge::recreate(Operation *op, const RawOp &raw) {
  MLIRContext *context = op->getContext();
  Operation *made = Operation::create(
      op->getLoc(), OperationName(raw.name, context), op->getResultTypes(),
      op->getOperands(), NamedAttrList(), nullptr, op->getSuccessors(),
      op->getNumRegions());
  if (!raw.properties.empty() &&
      (!made->getPropertiesStorageSize() ||
       failed(made->setPropertiesFromAttribute(
           raw.properties.getDictionary(context),
           [&] { return emitError(op->getLoc()); })))) {
    made->destroy();
    return nullptr;
  }
  made->setDiscardableAttrs(raw.attributes.getDictionary(context));
  for (auto [to, from] : llvm::zip(made->getRegions(), op->getRegions()))
    to.takeBody(from);
  op->getBlock()->getOperations().insert(op->getIterator(), made);
  op->replaceAllUsesWith(made);
  op->erase();
  return made;
}

SmallVector<Operation *> bridge::collectOps(ModuleOp module) {
  SmallVector<Operation *> ops;
  module.getBody()->walk([&](Operation *op) { ops.push_back(op); });
  return ops;
}

void bridge::replaceEverywhere(ModuleOp module, AttrTypeReplacer &replacer) {
  module->walk([&](Operation *op) {
    replacer.replaceElementsIn(op, /*replaceAttrs=*/op->isRegistered(),
                               /*replaceLocs=*/false, /*replaceTypes=*/true);
    if (op->isRegistered())
      return;
    op->setDiscardableAttrs(
        cast<DictionaryAttr>(replacer.replace(op->getRawDictionaryAttrs())));
    if (Attribute &properties = *op->getPropertiesStorage().as<Attribute *>())
      properties = replacer.replace(properties);
  });
}
