//===- Target.cpp - From LLVM IR to an object file ------------------------===//

#include "Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/MCAsmBackend.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

using namespace llvm;

namespace graft::cpu {

constexpr StringLiteral kPromotion = "function(sroa<preserve-cfg>)";
constexpr StringLiteral kCleanup =
    "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),early-cse,adce,simplifycfg)";
constexpr size_t kMaxBlocks = 400;
constexpr size_t kMinPieceBlocks = 5;

Processor Processor::getHost() {
  std::vector<std::string> features;
  for (const auto &feature : sys::getHostCPUFeatures())
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  llvm::sort(features);
  return {sys::getProcessTriple(), sys::getHostCPUName().str(),
          join(features, ",")};
}

Expected<std::unique_ptr<TargetMachine>>
createTarget(const Processor &processor) {
  Triple triple(Triple::normalize(processor.triple));
  if (triple.getArch() == Triple::x86_64) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
  } else if (triple.getArch() == Triple::aarch64) {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
  }
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError("the CPU back end generates code for x86-64 and "
                             "AArch64, not for " +
                             processor.triple);
  std::unique_ptr<MCSubtargetInfo> any(
      target->createMCSubtargetInfo(triple, "", ""));
  if (!any->isCPUStringValid(processor.name))
    return createStringError("there is no processor '" + processor.name +
                             "' for " + processor.triple);
  TargetOptions options;
  options.MCOptions.AsmVerbose = false;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, processor.name, processor.features, options, Reloc::PIC_,
      CodeModel::Small, CodeGenOptLevel::Default));
}

static void runPasses(Module &module, TargetMachine &target,
                      StringRef pipeline) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&target);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

void optimize(Function &kernel, ArrayRef<SmallVector<BasicBlock *, 0>> pieces,
              TargetMachine &target) {
  for (Function &function : *kernel.getParent()) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", target.getTargetCPU());
    function.addFnAttr("target-features", target.getTargetFeatureString());
    function.addFnAttr("prefer-vector-width", "512");
  }
  runPasses(*kernel.getParent(), target, kPromotion);
  if (kernel.size() > kMaxBlocks) {
    CodeExtractorAnalysisCache cache(kernel);
    for (ArrayRef<BasicBlock *> piece : pieces)
      if (piece.size() >= kMinPieceBlocks)
        CodeExtractor(piece).extractCodeRegion(cache);
  }
  runPasses(*kernel.getParent(), target, kCleanup);
}

std::string emitAssembly(Module &module, TargetMachine &target) {
  SmallString<0> text;
  raw_svector_ostream os(text);
  {
    legacy::PassManager passes;
    target.addPassesToEmitFile(passes, os, nullptr,
                               CodeGenFileType::AssemblyFile);
    passes.run(module);
  }
  return std::string(text);
}

Expected<std::string> assemble(StringRef assembly, TargetMachine &machine) {
  const Target &target = machine.getTarget();
  const MCSubtargetInfo &subtarget = *machine.getMCSubtargetInfo();
  const MCTargetOptions &options = machine.Options.MCOptions;
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(assembly), SMLoc());
  MCContext context(machine.getTargetTriple(), machine.getMCAsmInfo(),
                    machine.getMCRegisterInfo(), &subtarget, &sources,
                    &options);
  std::unique_ptr<MCObjectFileInfo> sections(
      target.createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());

  SmallString<0> object;
  raw_svector_ostream os(object);
  std::unique_ptr<MCAsmBackend> backend(target.createMCAsmBackend(
      subtarget, *machine.getMCRegisterInfo(), options));
  std::unique_ptr<MCObjectWriter> writer = backend->createObjectWriter(os);
  std::unique_ptr<MCCodeEmitter> encoder(
      target.createMCCodeEmitter(*machine.getMCInstrInfo(), context));
  std::unique_ptr<MCStreamer> streamer(target.createMCObjectStreamer(
      machine.getTargetTriple(), context, std::move(backend), std::move(writer),
      std::move(encoder), subtarget));
  std::unique_ptr<MCAsmParser> parser(
      createMCAsmParser(sources, context, *streamer, *machine.getMCAsmInfo()));
  std::unique_ptr<MCTargetAsmParser> instructions(target.createMCAsmParser(
      subtarget, *parser, *machine.getMCInstrInfo(), options));
  parser->setTargetParser(*instructions);
  if (parser->Run(/*NoInitialTextSection=*/false))
    return createStringError("the generated code could not be assembled");
  return std::string(object);
}

} // namespace graft::cpu
