//===- graft-cpu.cpp - Compiles a Triton kernel to an object file ---------===//
//
// runtime/KernelABI.h describes a compilation and its output files. In place of
// compiling, `--pass` runs single passes and `--print` shows one stage.
//
//===----------------------------------------------------------------------===//

#include "Compile.h"
#include "Prepare/Passes.h"
#include "Target.h"

#include "graft/Bridge/Bridge.h"
#include "graft/Support/Report.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/ToolUtilities.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace graft::cpu;
namespace cl = llvm::cl;

/// In the order of `Stage`. Each name is also the suffix of the stage's file.
static const cl::ValuesClass stageNames = cl::values(
    clEnumValN(Stage::Prepared, "prepared", "The kernel after all passes"),
    clEnumValN(Stage::Plan, "plan", "Which blocks get a buffer"),
    clEnumValN(Stage::Loops, "loops", "The loops that were chosen"),
    clEnumValN(Stage::RawLlir, "raw-llir", "LLVM IR as it is emitted"),
    clEnumValN(Stage::Llir, "llir", "LLVM IR after LLVM's passes"),
    clEnumValN(Stage::Asm, "asm", "Assembly"));

static cl::OptionCategory category("graft-cpu");
static cl::opt<std::string> input(cl::Positional, cl::init("-"),
                                  cl::desc("<input>"), cl::cat(category));
static cl::opt<std::string> prefix("o", cl::init("kernel"), cl::cat(category),
                                   cl::desc("Prefix of the output files"));
static cl::opt<std::string> triple("triple", cl::cat(category),
                                   cl::desc("Target triple"));
static cl::opt<std::string> processorName("cpu", cl::cat(category),
                                          cl::desc("Target processor"));
static cl::opt<std::string> features("features", cl::cat(category),
                                     cl::desc("Target features: +a,-b"));
static cl::opt<bool> check("check", cl::cat(category),
                           cl::desc("Check every access at run time"));
static cl::list<std::string>
    checks("checks", cl::CommaSeparated, cl::cat(category),
           cl::desc("With --check, look for these in place of the usual"));
static cl::opt<bool> general("general", cl::cat(category),
                             cl::desc("Gather and scatter for every access"));
static cl::opt<bool> noFusion("no-fp-fusion", cl::cat(category),
                              cl::desc("Round every product before adding it"));
static cl::opt<bool> exactDots("exact-dots", cl::cat(category),
                               cl::desc("Keep subnormal numbers in dots"));
static cl::list<Stage> keep("keep", cl::CommaSeparated, stageNames,
                            cl::cat(category),
                            cl::desc("Also write these stages to files"));
static cl::opt<bool> printHost("print-host", cl::cat(category),
                               cl::desc("Describe this processor, as JSON"));
static cl::opt<bool> printFeatures("print-features", cl::cat(category),
                                   cl::desc("List the target's features"));

static cl::list<std::string>
    passes("pass", cl::cat(category),
           cl::desc("Run only this pass, NAME{OPTIONS}, and print the IR"));
static cl::opt<Stage> printed("print", stageNames, cl::cat(category),
                              cl::desc("Print this stage, and stop"));
static cl::opt<bool> listPasses("list-passes", cl::cat(category),
                                cl::desc("List the passes"));
static cl::opt<bool> fromTriton(
    "from-triton", cl::cat(category),
    cl::desc(
        "With --pass or --print, read the generic IR of a Triton release"));
static cl::opt<bool> splitInput("split-input-file", cl::cat(category),
                                cl::desc("Split the input at `// -----`"));
static cl::opt<bool> verifyDiagnostics("verify-diagnostics", cl::cat(category),
                                       cl::desc("Check `expected-*` comments"));
static cl::opt<bool> asAvx512(
    "as-avx512", cl::Hidden, cl::cat(category),
    cl::desc("Shape loops as for AVX-512, to test them on any processor"));

static llvm::ExitOnError exitOnError("graft-cpu: error: ");

static Processor chooseProcessor() {
  Processor processor = Processor::getHost();
  if (!triple.empty() && triple != processor.triple)
    processor = {triple, "generic", ""};
  if (!processorName.empty())
    processor = {processor.triple, processorName, ""};
  if (!features.empty())
    processor.features += (processor.features.empty() ? "" : ",") + features;
  return processor;
}

static void describeDots(const llvm::MCSubtargetInfo &subtarget,
                         Machine &machine) {
  auto has = [&](StringRef names) { return subtarget.checkFeatures(names); };
  if (!machine.isX86) {
    machine.unit = Unit::Neon;
    machine.hasHalfDots = has("+bf16");
    machine.hasByteDots = has("+dotprod");
  } else if (has("+avx512f,+avx512bw,+avx512vl")) {
    machine.hasHalfDots = has("+avx512bf16");
    machine.hasByteDots = has("+avx512vnni");
    machine.unit = has("+amx-bf16,+amx-int8,+avx512bf16,+avx512vnni")
                       ? Unit::Amx
                       : Unit::Avx512;
  } else if (has("+avx2,+fma,+f16c")) {
    machine.unit = Unit::Avx2;
    machine.hasByteDots = has("+avxvnni");
  }
}

static Machine describe(const llvm::TargetMachine &target) {
  Machine machine;
  machine.isX86 = target.getTargetTriple().isX86();
  const llvm::MCSubtargetInfo &subtarget = *target.getMCSubtargetInfo();
  describeDots(subtarget, machine);
  if (!machine.isX86) {
    machine.vectorRegisters = 32;
    return machine;
  }
  if (asAvx512 || subtarget.checkFeatures("+avx512f,+avx512bw,+avx512vl")) {
    machine.vectorBytes = 64;
    machine.vectorRegisters = 32;
    machine.minMaskedBytes = 1;
  } else if (subtarget.checkFeatures("+avx")) {
    machine.vectorBytes = 32;
    machine.minMaskedBytes = 4;
  }
  return machine;
}

static bool writesFiles() {
  return passes.empty() && !printed.getNumOccurrences();
}

static void writeStage(Stage stage, Printer print) {
  StringRef suffix = stage == Stage::Object     ? "o"
                     : stage == Stage::Metadata ? "json"
                                                : "";
  if (llvm::is_contained(keep, stage))
    suffix = keep.getParser().getOption(static_cast<unsigned>(stage));
  if (suffix.empty())
    return;
  exitOnError(
      llvm::writeToOutput((prefix + "." + suffix).str(), [&](raw_ostream &os) {
        print(os);
        return llvm::Error::success();
      }));
}

static LogicalResult runPasses(ModuleOp module, raw_ostream &os) {
  PassManager manager(module->getName(), PassManager::Nesting::Implicit);
  auto complain = [&](const Twine &message) -> LogicalResult {
    return module.emitError(message);
  };
  for (StringRef text : passes) {
    auto [name, options] = text.split('{');
    const PassInfo *pass = PassInfo::lookup(name);
    if (!pass)
      return complain("there is no pass '" + name + "'; see --list-passes");
    if (failed(pass->addToPipeline(manager, options.rtrim('}'), complain)))
      return failure();
  }
  if (failed(manager.run(module)))
    return failure();
  module.print(os);
  return success();
}

static OwningOpRef<ModuleOp> parse(llvm::SourceMgr &sources,
                                   MLIRContext &context) {
  if (fromTriton || writesFiles())
    return graft::importModule(sources, context);
  DialectRegistry registry;
  graft::registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadAllAvailableDialects();
  context.allowUnregisteredDialects();
  return parseSourceFile<ModuleOp>(sources, &context);
}

static LogicalResult process(ModuleOp module, llvm::TargetMachine &target,
                             raw_ostream &os) {
  if (!passes.empty())
    return runPasses(module, os);
  Options options{check, general, !noFusion, exactDots};
  if (!checks.empty())
    options.checks.assign(checks.begin(), checks.end());
  if (writesFiles())
    return compile(module, target, describe(target), options, Stage::Metadata,
                   writeStage);
  return compile(module, target, describe(target), options, printed,
                 [&](Stage stage, Printer print) {
                   if (stage == printed)
                     print(os);
                 });
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(argc, argv, "Graft's CPU code generator\n");
  Processor processor = chooseProcessor();
  if (printHost) {
    llvm::outs() << llvm::json::Object{{"triple", processor.triple},
                                       {"cpu", processor.name},
                                       {"features", processor.features}}
                 << "\n";
    return 0;
  }
  if (listPasses || !passes.empty())
    registerPreparePasses();
  if (listPasses) {
    printRegisteredPasses();
    return 0;
  }
  if (!passes.empty() && printed.getNumOccurrences())
    exitOnError(llvm::createStringError("give --pass or --print, not both"));
  std::unique_ptr<llvm::TargetMachine> target =
      exitOnError(createTarget(processor));
  if (printFeatures) {
    for (const llvm::SubtargetFeatureKV &feature :
         target->getMCSubtargetInfo()->getEnabledProcessorFeatures())
      llvm::outs() << feature.Key << "\n";
    return 0;
  }

  auto processChunk = [&](std::unique_ptr<llvm::MemoryBuffer> chunk,
                          raw_ostream &os) {
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(std::move(chunk), llvm::SMLoc());
    MLIRContext context(MLIRContext::Threading::DISABLED);
    graft::Report report(&context);
    std::optional<SourceMgrDiagnosticVerifierHandler> verifier;
    if (verifyDiagnostics)
      verifier.emplace(sources, &context);
    OwningOpRef<ModuleOp> module = parse(sources, context);
    LogicalResult result = module ? process(*module, *target, os) : failure();
    return verifier ? verifier->verify() : result;
  };
  return failed(splitAndProcessBuffer(
      exitOnError(
          llvm::errorOrToExpected(llvm::MemoryBuffer::getFileOrSTDIN(input))),
      processChunk, llvm::outs(), splitInput ? kDefaultSplitMarker : ""));
}
