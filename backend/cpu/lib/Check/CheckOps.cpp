//===- CheckOps.cpp - The ops that checked mode adds to a kernel ----------===//

#include "Check/CheckOps.h"

#include "KernelABI.h"
#include "NativeCall.h"
#include "Prepare/Passes.h"
#include "graft/Analysis/IndexAnalysis.h"

namespace graft::cpu {

namespace json = llvm::json;

bool isAccess(Operation *op) {
  return isa<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp, tt::AtomicCASOp,
             tt::AtomicLoadOp, tt::AtomicStoreOp, tt::AtomicPollOp>(op);
}

Operation *createCheck(ImplicitLocOpBuilder &b, StringRef kind, Value code,
                       Value mask, Value value) {
  if (!mask)
    mask = createInteger(b, withElement(code.getType(), b.getI1Type()), 1);
  if (!value)
    value = createInteger(b, b.getI64Type(), 0);
  OperationState check(b.getLoc(), kCheckOp, {code, mask, value}, {});
  check.addAttribute("kind", b.getStringAttr(kind));
  return b.OpBuilder::create(check);
}

void createEvent(ImplicitLocOpBuilder &b, int32_t event, int32_t depth) {
  OperationState state(b.getLoc(), kEventOp);
  state.addAttribute(kEventAttr, b.getI32IntegerAttr(event));
  state.addAttribute(kDepthAttr, b.getI32IntegerAttr(depth));
  b.OpBuilder::create(state);
}

static json::Value toText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

json::Array describeLocation(Location location) {
  return json::Array(
      llvm::map_range(getCallChain(location), [](FileLineColRange place) {
        return json::Value{toText(place.getFilename()), place.getStartLine(),
                           place.getStartColumn()};
      }));
}

static json::Value toJson(Attribute attribute) {
  if (auto location = dyn_cast<LocationAttr>(attribute))
    return describeLocation(location);
  if (auto text = dyn_cast<StringAttr>(attribute))
    return toText(text);
  if (auto number = dyn_cast<IntegerAttr>(attribute))
    return number.getInt();
  if (auto numbers = dyn_cast<DenseI32ArrayAttr>(attribute))
    return json::Array(numbers.asArrayRef());
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    return json::Array(llvm::map_range(list, toJson));
  auto fields = dyn_cast<DictionaryAttr>(attribute);
  if (!fields)
    return true;
  json::Object object;
  for (NamedAttribute field : fields)
    object[field.getName().str()] = toJson(field.getValue());
  return object;
}

json::Object describeChecks(tt::FuncOp kernel) {
  json::Array sites;
  // The last entry is for memory that no argument points to.
  SmallVector<int64_t> uses(kernel.getNumArguments() + 1);
  auto noteUse = [&](Value pointer, int64_t use) {
    for (BlockArgument argument : getAddressSources(pointer)) {
      int64_t &all = uses[argument.getArgNumber()];
      all |= all & use & kStores ? kStoresTwice : use;
    }
    if (llvm::is_contained(getPointerOrigins(pointer), BlockArgument()))
      uses.back() |= use & kStores ? kStores | kStoresTwice : use;
  };
  kernel.walk([&](Operation *op) {
    if (isNativeCall(op))
      for (Value written : NativeCall(op).getWritten())
        noteUse(written, kStores);
    if (isNativeCall(op))
      for (Value operand : op->getOperands())
        if (isa<tt::PointerType, tt::TensorDescType>(operand.getType()))
          noteUse(operand, kLoads);
    if (!op->hasAttr(kSiteAttr))
      return;
    json::Value site = toJson(op->getAttrDictionary());
    json::Object &fields = *site.getAsObject();
    fields["at"] = describeLocation(op->getLoc());
    fields["shape"] = json::Array(getShape(op->getOperand(0)));
    sites.push_back(std::move(site));
    if (auto use = op->getAttrOfType<IntegerAttr>(kUseAttr))
      noteUse(op->getOperand(0), use.getInt());
  });
  auto getList = [&](StringRef name) {
    Attribute list = kernel->getAttr(name);
    return list ? toJson(list) : json::Array();
  };
  return json::Object{{"sites", std::move(sites)},
                      {"sources", getList(kSourcesAttr)},
                      {"dots", getList(kDotsAttr)},
                      {"at", describeLocation(kernel.getLoc())},
                      {"uses", json::Array(uses)}};
}

#define GEN_PASS_DEF_NUMBERSITES
#include "Passes.h.inc"

namespace {
struct NumberSitesPass : impl::NumberSitesBase<NumberSitesPass> {
  void runOnOperation() override {
    Builder builder(&getContext());
    int32_t next = 0;
    getOperation().walk([&](Operation *op) {
      if (isNamed(op, kCheckOp) || isNamed(op, kAccessOp))
        op->setAttr(kSiteAttr, builder.getI32IntegerAttr(next++));
    });
  }
};
} // namespace

} // namespace graft::cpu
