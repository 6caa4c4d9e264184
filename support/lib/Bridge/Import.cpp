//===- Import.cpp - Lifts a release's IR into the stable dialect ----------===//

#include "RawOp.h"

#include "graft/Dialect/TT/Dialect.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace graft;
using namespace graft::bridge;

void graft::registerDialects(DialectRegistry &registry) {
  registry.insert<triton::TritonDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, math::MathDialect, scf::SCFDialect,
                  ub::UBDialect>();
}

namespace {
class Lifter {
public:
  explicit Lifter(ModuleOp module)
      : module(module), context(module.getContext()) {}

  void run(const DialectRegistry &registry) {
    hideOps(registry);
    context->appendDialectRegistry(registry);
    context->loadAllAvailableDialects();

    // Failing to lift something is not an error.
    ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
    liftTypesAndAttributes();
    for (Operation *op : collectOps(module))
      lift(op);
    while (demoteInvalidOps()) {
    }
  }

private:
  /// Loading a dialect changes what its op names mean, under any ops that
  /// already have them.
  void hideOps(const DialectRegistry &registry) {
    for (Operation *op : collectOps(module)) {
      if (!registry.getDialectAllocator(op->getName().getDialectNamespace()))
        continue;
      RawOp raw = RawOp::of(op);
      raw.name.insert(0, kOpaquePrefix);
      recreate(op, raw);
    }
  }

  void liftTypesAndAttributes() {
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](OpaqueType type) -> Type {
      return context->getLoadedDialect(type.getDialectNamespace())
                 ? liftType(type)
                 : type;
    });
    replacer.addReplacement([&](OpaqueAttr attr) -> Attribute {
      if (!context->getLoadedDialect(attr.getDialectNamespace()))
        return attr;
      std::string text;
      llvm::raw_string_ostream(text) << Attribute(attr);
      Attribute lifted = parseAttribute(text, context);
      return lifted ? lifted : attr;
    });
    replaceEverywhere(module, replacer);
  }

  void lift(Operation *op) {
    if (op->isRegistered())
      return;
    RawOp original = RawOp::of(op), raw = original;
    if (StringRef(raw.name).starts_with(kOpaquePrefix))
      raw.name.erase(0, kOpaquePrefix.size());
    liftOp(raw, context);
    auto name = RegisteredOperationName::lookup(raw.name, context);
    if (!name || !setAsideUnknownProperties(raw, *name, op))
      return;
    if (Operation *lifted = recreate(op, raw))
      originals[lifted] = std::move(original);
  }

  /// An unknown property may change what an op computes, and folding would not
  /// know. So it rides along only on ops that nothing folds or speculates.
  bool setAsideUnknownProperties(RawOp &raw, RegisteredOperationName name,
                                 Operation *op) {
    NamedAttrList unknown;
    for (NamedAttribute property : llvm::to_vector(raw.properties)) {
      if (llvm::is_contained(name.getAttributeNames(), property.getName()))
        continue;
      bool isOnlyAHint = property.getName() == "nonNeg";
      bool mayBeFolded = name.hasInterface<ConditionallySpeculatable>() &&
                         op->getNumRegions() == 0;
      if (mayBeFolded && !isOnlyAHint)
        return false;
      unknown.push_back(property);
      raw.properties.erase(property.getName());
    }
    if (!unknown.empty())
      raw.attributes.set(kUnknownProperties, unknown.getDictionary(context));
    return true;
  }

  /// Demoting an op can make its parent or children invalid in turn.
  bool demoteInvalidOps() {
    bool changed = false;
    for (Operation *op : collectOps(module)) {
      auto original = originals.find(op);
      if (original == originals.end() ||
          (succeeded(op->getName().verifyInvariants(op)) &&
           succeeded(op->getName().verifyRegionInvariants(op))))
        continue;
      recreate(op, original->second);
      originals.erase(original);
      changed = true;
    }
    return changed;
  }

  ModuleOp module;
  MLIRContext *context;
  DenseMap<Operation *, RawOp> originals;
};
} // namespace

OwningOpRef<ModuleOp> graft::importModule(llvm::SourceMgr &sourceMgr,
                                          MLIRContext &context,
                                          const DialectRegistry &registry) {
  const llvm::MemoryBuffer *input =
      sourceMgr.getMemoryBuffer(sourceMgr.getMainFileID());
  FailureOr<std::string> text = expandAliases(input->getBuffer(), context);
  if (failed(text))
    return nullptr;
  context.allowUnregisteredDialects();
  auto module = parseSourceString<ModuleOp>(
      *text, ParserConfig(&context, /*verifyAfterParse=*/false),
      input->getBufferIdentifier());
  if (!module)
    return nullptr;
  if (module->getBodyRegion().empty()) {
    module->emitError("the module has no body");
    return nullptr;
  }

  DialectRegistry all;
  registerDialects(all);
  registry.appendTo(all);
  Lifter(*module).run(all);
  if (failed(verify(*module)))
    return nullptr;
  return module;
}
