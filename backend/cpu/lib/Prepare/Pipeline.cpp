//===- Pipeline.cpp - The order of the passes -----------------------------===//

#include "Prepare/Passes.h"

#include "graft/Transforms/Passes.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

namespace graft::cpu {

#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"

void registerPreparePasses() {
  registerPass([] { return createInlinePass(); });
  registerPasses();
}

static void addKernelPasses(OpPassManager &passes, const Machine &machine,
                            const Options &options) {
  passes.addPass(createPlaceMarks());
  passes.addPass(createLowerPtx());
  passes.addPass(createKeepPolling());
  if (options.check)
    passes.addPass(
        createKeepClaims({options.has("hints"), options.has("threads")}));
  passes.addPass(createDropHints());
  // This comes before the check, so that a dead op is no error.
  passes.addPass(createSimplify());
  passes.addPass(createCheckSupported());
  passes.addPass(createLowerDescriptors());
  passes.addPass(createLowerDots({machine.hasByteDots && !options.general}));
  passes.addPass(createWidenReductions());
  if (!options.general) {
    passes.addPass(createCarryOffsets());
    passes.addPass(createSimplify());
  }
  if (options.has("wraps"))
    passes.addPass(createCheckWraps());
  if (options.has("nan"))
    passes.addPass(createTraceNonFinite());
  if (options.check)
    passes.addPass(
        createTraceUndefined({options.has("masks"), options.has("division")}));
  if (!options.general) {
    passes.addPass(createOrientAccesses());
    passes.addPass(createSimplify());
    passes.addPass(createOrientCarried());
    // The checker names a program by the launcher's ids.
    if (!options.check)
      passes.addPass(createOrderPrograms());
  }
  if (options.check)
    passes.addPass(createCheckAccesses({options.has("threads")}));
  passes.addPass(createSimplify());
  passes.addPass(createHoistInvariants());
  if (!options.general)
    passes.addPass(createMakeProducts(
        {machine.unit, machine.hasHalfDots && !options.exactDots}));
  passes.addPass(createPlaceFirstCalls());
  passes.addPass(createNumberSites());
}

tt::FuncOp prepare(ModuleOp module, const Machine &machine,
                   const Options &options) {
  PassManager passes(module->getName());
  // Verifying once, at the end, keeps compilation quick.
  passes.enableVerifier(false);
  passes.addPass(createInlinePass(/*force=*/true));
  passes.addPass(createCheckEntry());
  addKernelPasses(passes.nest<tt::FuncOp>(), machine, options);
  if (failed(passes.run(module)))
    return nullptr;
  tt::FuncOp kernel = *llvm::find_if(module.getOps<tt::FuncOp>(),
                                     [](tt::FuncOp f) { return f.isPublic(); });
  return succeeded(verify(kernel)) ? kernel : nullptr;
}

} // namespace graft::cpu
