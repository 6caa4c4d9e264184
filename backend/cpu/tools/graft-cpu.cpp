//===- graft-cpu.cpp - Compiles a Triton kernel to an object file ---------===//
//
// runtime/KernelABI.h describes the command line and the output.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Kernel.h"
#include "Prepare/Prepare.h"
#include "Target.h"

#include "graft/Bridge/Bridge.h"
#include "graft/Support/Report.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace graft::cpu;
namespace cl = llvm::cl;

static cl::OptionCategory category("graft-cpu");
static cl::opt<std::string> input(cl::Positional, cl::init("-"),
                                  cl::desc("<generic TTIR>"),
                                  cl::cat(category));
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
static cl::opt<bool> general("general", cl::cat(category),
                             cl::desc("Gather and scatter for every access"));
static cl::opt<bool> noFusion("no-fp-fusion", cl::cat(category),
                              cl::desc("Round every product before adding it"));
static cl::list<std::string> keep("keep", cl::CommaSeparated, cl::cat(category),
                                  cl::desc("Stages to write: loops,llir,asm"));
static cl::opt<bool> printHost("print-host", cl::cat(category),
                               cl::desc("Describe this processor, as JSON"));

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

static Machine describe(const llvm::TargetMachine &target) {
  Machine machine;
  machine.isX86 = target.getTargetTriple().isX86();
  if (!machine.isX86) {
    machine.vectorRegisters = 32;
    return machine;
  }
  const llvm::MCSubtargetInfo &subtarget = *target.getMCSubtargetInfo();
  machine.hasWideAtomics = subtarget.checkFeatures("+cx16");
  if (asAvx512 || subtarget.checkFeatures("+avx512f,+avx512bw,+avx512vl")) {
    machine.vectorBytes = 64;
    machine.vectorRegisters = 32;
    machine.minMaskedBytes = 1;
    machine.hasByteDots = subtarget.checkFeatures("+avx512vnni,+avx512vl");
  } else if (subtarget.checkFeatures("+avx")) {
    machine.vectorBytes = 32;
    machine.minMaskedBytes = 4;
    machine.hasByteDots = subtarget.checkFeatures("+avxvnni");
  }
  return machine;
}

static void write(StringRef suffix,
                  function_ref<void(llvm::raw_ostream &)> print) {
  exitOnError(llvm::writeToOutput((prefix + "." + suffix).str(),
                                  [&](llvm::raw_ostream &os) {
                                    print(os);
                                    return llvm::Error::success();
                                  }));
}

static void writeStage(StringRef stage,
                       function_ref<void(llvm::raw_ostream &)> print) {
  if (llvm::is_contained(keep, stage))
    write(stage, print);
}

static LogicalResult compile(ModuleOp source, llvm::TargetMachine &target) {
  Options options{check, general, !noFusion};
  Machine machine = describe(target);
  tt::FuncOp function = prepare(source, machine, options);
  if (!function)
    return failure();

  llvm::json::Array writes;
  for (auto [slot, op] : findWrittenArguments(function))
    writes.push_back(llvm::json::Array{slot, getSourceLine(op)});

  llvm::LLVMContext context;
  llvm::Module module(function.getName(), context);
  module.setTargetTriple(target.getTargetTriple());
  module.setDataLayout(target.createDataLayout());
  Kernel kernel(function, module, machine, options);
  emitBody(kernel, function);
  if (kernel.failed)
    return failure();
  if (llvm::verifyModule(module, &llvm::errs()))
    return function.emitError("the CPU back end generated invalid code");
  writeStage("loops", [&](llvm::raw_ostream &os) {
    os << kernel.summary << "\n";
    function.print(os, OpPrintingFlags().assumeVerified());
  });

  kernel.function->addFnAttr("target-cpu", target.getTargetCPU());
  kernel.function->addFnAttr("target-features",
                             target.getTargetFeatureString());
  kernel.function->addFnAttr("prefer-vector-width", "512");
  optimize(*kernel.function, kernel.pieces, target);
  writeStage("llir", [&](llvm::raw_ostream &os) { os << module; });
  std::string assembly = emitAssembly(module, target);
  writeStage("asm", [&](llvm::raw_ostream &os) { os << assembly; });
  std::string object = exitOnError(assemble(assembly, target));
  write("o", [&](llvm::raw_ostream &os) { os << object; });
  write("json", [&](llvm::raw_ostream &os) {
    os << llvm::json::Object{{"name", function.getName()},
                             {"scratch_bytes", kernel.scratch.getSize()},
                             {"cpu_writes", std::move(writes)}};
  });
  return success();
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
  std::unique_ptr<llvm::TargetMachine> target =
      exitOnError(createTarget(processor));

  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(exitOnError(llvm::errorOrToExpected(
                                 llvm::MemoryBuffer::getFileOrSTDIN(input))),
                             llvm::SMLoc());
  MLIRContext context(MLIRContext::Threading::DISABLED);
  graft::Report report(&context);
  OwningOpRef<ModuleOp> source = graft::importModule(sources, context);
  return !source || failed(compile(*source, *target));
}
