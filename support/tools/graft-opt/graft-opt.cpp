//===- graft-opt.cpp - The host: runs plugins' passes on Triton's IR ------===//

#include "PluginLoader.h"

#include "graft/Analysis/Passes.h"
#include "graft/Bridge/Bridge.h"
#include "graft/Support/Report.h"
#include "graft/Transforms/Passes.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Support/ToolUtilities.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;
namespace cl = llvm::cl;

namespace {
using SpellingFlag = bool graft::Spelling::*;

struct Options {
  cl::OptionCategory category{"graft-opt options"};
  cl::cat ours{category};
  cl::opt<std::string> input{cl::Positional, cl::desc("INPUT"), cl::init("-"),
                             ours};
  cl::opt<std::string> output{"o", cl::desc("Output file"), cl::init("-"),
                              ours};
  cl::list<std::string> plugins{"load", cl::desc("Load a plugin"), ours};
  cl::list<std::string> steps{"pass", cl::desc("Run one pass: NAME{OPTIONS}"),
                              ours};
  cl::opt<std::string> pipeline{"pass-pipeline",
                                cl::desc("Run builtin.module(PASS,...)"), ours};
  cl::opt<bool> fromTriton{
      "from-triton", cl::desc("Read the generic IR of any Triton release"),
      ours};
  cl::list<std::string> toTriton{
      "to-triton", cl::desc("Write generic IR, with these traits of a release"),
      cl::ValueOptional, cl::CommaSeparated, ours};
  cl::opt<bool> onlyIfChanged{
      "only-if-changed", cl::desc("Write nothing if no pass changed the IR"),
      ours};
  cl::opt<bool> keepSignature{
      "keep-signature",
      cl::desc("Refuse a pass that changes the kernel's signature"), ours};
  cl::opt<bool> splitInput{"split-input-file",
                           cl::desc("Split the input at `// -----`"), ours};
  cl::opt<bool> verifyDiagnostics{
      "verify-diagnostics", cl::desc("Check `expected-*` comments"), ours};
  cl::opt<bool> listPasses{"list-passes", cl::desc("List the passes"), ours};
};
} // namespace

static FailureOr<graft::Spelling> parseSpelling(ArrayRef<std::string> traits,
                                                Location loc) {
  using graft::Spelling;
  const llvm::StringMap<SpellingFlag> flags = {
      {"cache-policy", &Spelling::cachePolicy},
      {"named-address-spaces", &Spelling::namedAddressSpaces},
      {"flat-descriptors", &Spelling::flatDescriptors},
      {"experimental-descriptors", &Spelling::experimentalDescriptors},
      {"ttg-barrier", &Spelling::ttgBarrier}};
  Spelling spelling;
  for (const std::string &trait : traits) {
    if (SpellingFlag flag = flags.lookup(trait))
      spelling.*flag = true;
    else if (!trait.empty())
      return emitError(loc) << "--to-triton has no trait '" << trait << "'";
  }
  return spelling;
}

/// Unlike a textual pipeline, this nests a function pass by itself.
static LogicalResult runStep(StringRef step, ModuleOp module) {
  auto [name, options] = step.split('{');
  options.consume_back("}");
  const PassRegistryEntry *entry = PassInfo::lookup(name);
  if (!entry)
    entry = PassPipelineInfo::lookup(name);
  if (!entry)
    return module.emitError("no loaded plugin has a pass '") << name << "'";
  PassManager manager(module->getName(), PassManager::Nesting::Implicit);
  auto complain = [&](const Twine &message) -> LogicalResult {
    return module.emitError(message);
  };
  if (failed(entry->addToPipeline(manager, options, complain)))
    return module.emitError("bad options for the pass '") << name << "'";
  if (failed(applyPassManagerCLOptions(manager)))
    return failure();
  return manager.run(module);
}

static LogicalResult runPipeline(StringRef text, ModuleOp module) {
  FailureOr<OpPassManager> pipeline = parsePassPipeline(text);
  if (failed(pipeline))
    return failure();
  PassManager manager(module->getName());
  static_cast<OpPassManager &>(manager) = std::move(*pipeline);
  if (failed(applyPassManagerCLOptions(manager)))
    return failure();
  return manager.run(module);
}

/// The types of the kernels, as a launcher sees them. It takes a descriptor's
/// layout from the final IR, so that may change.
static SmallVector<Type, 1> getSignatures(ModuleOp module) {
  AttrTypeReplacer dropLayouts;
  dropLayouts.addReplacement(
      [](RankedTensorType type) -> Type { return type.dropEncoding(); });
  SmallVector<Type, 1> signatures;
  for (Operation &op : *module.getBody())
    if (auto kernel = dyn_cast<FunctionOpInterface>(op);
        kernel && kernel.isPublic())
      signatures.push_back(dropLayouts.replace(kernel.getFunctionType()));
  return signatures;
}

static LogicalResult requireSignatures(ModuleOp module, ArrayRef<Type> wanted,
                                       StringRef step) {
  SmallVector<Type, 1> found = getSignatures(module);
  if (wanted == ArrayRef(found))
    return success();
  InFlightDiagnostic error = emitError(module.getLoc());
  error << "the pass '" << step.split('{').first
        << "' changed the kernel's signature from " << wanted << " to ";
  if (found.empty())
    error << "no public function";
  return error
         << found
         << ", but a launch passes the arguments that the source declares";
}

static LogicalResult process(const Options &options, llvm::SourceMgr &source,
                             MLIRContext &context,
                             const DialectRegistry &registry, raw_ostream &os) {
  OwningOpRef<ModuleOp> module;
  if (options.fromTriton) {
    module = graft::importModule(source, context, registry);
  } else {
    context.allowUnregisteredDialects();
    context.appendDialectRegistry(registry);
    context.loadAllAvailableDialects();
    module = parseSourceFile<ModuleOp>(source, &context);
  }
  if (!module)
    return failure();
  bool changed = !options.pipeline.empty();
  SmallVector<Type, 1> signatures = getSignatures(*module);
  for (auto [index, step] : llvm::enumerate(options.steps)) {
    graft::Report::beginStep(1 + options.plugins.size() + index);
    OperationFingerPrint before(*module);
    if (failed(runStep(step, *module)))
      return failure();
    if (options.keepSignature &&
        failed(requireSignatures(*module, signatures, step)))
      return failure();
    if (before != OperationFingerPrint(*module)) {
      graft::Report::noteChange();
      changed = true;
    }
  }
  if (options.onlyIfChanged && !changed)
    return success();
  graft::Report::beginStep(0);
  if (!options.pipeline.empty() &&
      failed(runPipeline(options.pipeline, *module)))
    return failure();
  if (options.toTriton.empty()) {
    module->print(os);
    return success();
  }
  auto spelling = parseSpelling(options.toTriton, module->getLoc());
  if (failed(spelling))
    return failure();
  return graft::exportModule(std::move(module), *spelling, os);
}

static void registerBuiltinPasses() {
  registerCanonicalizer();
  registerCSE();
  registerLoopInvariantCodeMotion();
  registerSymbolDCE();
  registerPass([] { return graft::createInlinePass(); });
  registerPass(graft::createMaterializeOpsPass);
  graft::registerAnalysisPasses();
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("graft-opt crashed.\n");
  Options options;
  registerAsmPrinterCLOptions();
  registerPassManagerCLOptions();
  cl::HideUnrelatedOptions(options.category);
  cl::ParseCommandLineOptions(argc, argv, "Runs passes on Triton's IR\n");

  DialectRegistry registry;
  graft::registerDialects(registry);
  registerBuiltinPasses();
  for (auto [index, path] : llvm::enumerate(options.plugins)) {
    graft::Report::beginStep(1 + index);
    if (llvm::Error error = graft::loadPlugin(path, registry)) {
      llvm::errs() << "cannot load the plugin " << path << ": "
                   << toString(std::move(error)) << "\n";
      return 1;
    }
  }
  graft::Report::beginStep(0);
  if (options.listPasses) {
    printRegisteredPasses();
    return 0;
  }

  std::string error;
  auto input = openInputFile(options.input, &error);
  auto output = input ? openOutputFile(options.output, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << "\n";
    return 1;
  }
  auto processChunk = [&](std::unique_ptr<llvm::MemoryBuffer> chunk,
                          raw_ostream &os) {
    llvm::SourceMgr source;
    source.AddNewSourceBuffer(std::move(chunk), SMLoc());
    MLIRContext context(MLIRContext::Threading::DISABLED);
    graft::Report report(&context);
    if (!options.verifyDiagnostics)
      return process(options, source, context, registry, os);
    SourceMgrDiagnosticVerifierHandler verifier(source, &context);
    (void)process(options, source, context, registry, os);
    return verifier.verify();
  };
  if (failed(
          splitAndProcessBuffer(std::move(input), processChunk, output->os(),
                                options.splitInput ? kDefaultSplitMarker : "")))
    return 1;
  output->keep();
  return 0;
}
