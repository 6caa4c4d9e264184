//===- graft-opt.cpp - The host: runs plugins' passes on Triton's IR ------===//

#include "Facts.h"
#include "FunctionOptions.h"
#include "PluginLoader.h"
#include "Signature.h"

#include "graft/Analysis/Passes.h"
#include "graft/Bridge/Bridge.h"
#include "graft/Dialect/TTG/Spelling.h"
#include "graft/Support/Report.h"
#include "graft/Transforms/Guards.h"
#include "graft/Transforms/Passes.h"
#include "mlir/IR/AsmState.h"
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
  cl::opt<bool> mergeFunctions{
      "merge-functions",
      cl::desc("With --from-triton, fill emptied functions from later modules"),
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
  cl::list<std::string> facts{
      "fact", cl::desc("A launch fact: ARGUMENT:PARAMETER:NAME:VALUE"),
      cl::CommaSeparated, ours};
  cl::opt<bool> splitInput{"split-input-file",
                           cl::desc("Split the input at `// -----`"), ours};
  cl::opt<bool> verifyDiagnostics{
      "verify-diagnostics", cl::desc("Check `expected-*` comments"), ours};
  cl::opt<bool> listPasses{"list-passes", cl::desc("List the passes"), ours};
};
} // namespace

static FailureOr<graft::Spelling> parseSpelling(ArrayRef<std::string> traits,
                                                graft::ttg::Spelling &gpuOps,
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
    else if (!trait.empty() && !gpuOps.addTrait(trait))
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

static LogicalResult process(const Options &options, llvm::SourceMgr &source,
                             MLIRContext &context,
                             const DialectRegistry &registry, raw_ostream &os) {
  OwningOpRef<ModuleOp> module;
  if (options.fromTriton) {
    module = options.mergeFunctions
                 ? graft::importAndMerge(source, context, registry)
                 : graft::importModule(source, context, registry);
  } else {
    context.allowUnregisteredDialects();
    context.appendDialectRegistry(registry);
    context.loadAllAvailableDialects();
    module = parseSourceFile<ModuleOp>(source, &context);
  }
  if (!module || failed(graft::attachFacts(*module, options.facts)))
    return failure();
  bool changed = !options.pipeline.empty() || options.mergeFunctions;
  graft::Signatures signatures(*module);
  for (auto [index, step] : llvm::enumerate(options.steps)) {
    graft::Report::beginStep(1 + options.plugins.size() + index);
    OperationFingerPrint before(*module);
    if (failed(runStep(step, *module)))
      return failure();
    if (options.keepSignature &&
        failed(signatures.update(StringRef(step).split('{').first)))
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
  graft::detachFacts(*module);
  if (options.toTriton.empty()) {
    module->print(os);
    return success();
  }
  graft::ttg::Spelling gpuOps;
  auto spelling = parseSpelling(options.toTriton, gpuOps, module->getLoc());
  if (failed(spelling) || failed(gpuOps.respell(*module)))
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
  registerPass(graft::createAssertNoWrapPass);
  graft::registerAnalysisPasses();
  graft::registerFunctionOptionsPasses();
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
