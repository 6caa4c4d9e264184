//===- Export.cpp - Prints the stable dialect as a release spells it ------===//

#include "RawOp.h"

#include "graft/Dialect/TT/Dialect.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace graft;
using namespace graft::bridge;

static bool tritonHasDialect(Dialect *dialect) {
  DialectRegistry stock;
  registerDialects(stock);
  return bool(stock.getDialectAllocator(dialect->getNamespace()));
}

/// Only an unregistered op can hold properties that our definition lacks.
static void makeOpaque(Operation *op, const Spelling &spelling) {
  RawOp raw = RawOp::of(op);
  lowerOp(raw, spelling, op->getContext());
  if (Attribute unknown = raw.attributes.erase(kUnknownProperties))
    for (NamedAttribute property : cast<DictionaryAttr>(unknown))
      raw.properties.set(property.getName(), property.getValue());
  raw.name.insert(0, kOpaquePrefix);
  recreate(op, raw);
}

/// In generic form each op starts a line, and its name is the first string.
static void printWithoutPrefixes(StringRef text, raw_ostream &os) {
  for (StringRef line : llvm::split(text, '\n')) {
    auto [results, rest] = line.split('"');
    bool isOp = results.trim().empty() || results.ltrim().starts_with("%");
    if (isOp && rest.consume_front(kOpaquePrefix))
      os << results << '"' << rest << '\n';
    else
      os << line << '\n';
  }
}

LogicalResult graft::exportModule(OwningOpRef<ModuleOp> module,
                                  const Spelling &spelling, raw_ostream &os) {
  module->getContext()->allowUnregisteredDialects();
  DenseSet<Dialect *> checked;
  for (Operation *op : collectOps(*module)) {
    if (!op->isRegistered() || isa<BuiltinDialect>(op->getDialect()))
      continue;
    if (checked.insert(op->getDialect()).second &&
        !tritonHasDialect(op->getDialect()))
      return op->emitOpError("cannot go back to Triton, which lacks its "
                             "dialect; lower it in the stage that made it");
    makeOpaque(op, spelling);
  }

  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Type type) { return lowerType(type, spelling); });
  replaceEverywhere(*module, replacer);

  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream, OpPrintingFlags()
                            .printGenericOpForm()
                            .assumeVerified()
                            .enableDebugInfo());
  printWithoutPrefixes(text, os);
  return success();
}
