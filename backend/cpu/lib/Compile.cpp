//===- Compile.cpp - From Triton's IR to an object file -------------------===//

#include "Compile.h"

#include "Check/CheckOps.h"
#include "CodeGen/ControlFlow.h"
#include "NativeCall.h"
#include "Prepare/Passes.h"
#include "Prepare/PreparedIR.h"
#include "Target.h"

#include "graft/Analysis/Accesses.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/JSON.h"

namespace graft::cpu {

/// For each argument that the kernel may write through, its number and the line
/// of the first op that does.
static llvm::json::Array findWrittenArguments(tt::FuncOp kernel) {
  Accesses accesses = getAccesses(kernel, [](Operation *op) {
    return isNativeCall(op) ? NativeCall(op).getWritten()
                            : SmallVector<Value>();
  });
  llvm::json::Array writes;
  for (auto [slot, access] : llvm::enumerate(accesses.arguments))
    if (access.write)
      writes.push_back(llvm::json::Array{slot, getSourceLine(access.write)});
  return writes;
}

static llvm::json::Array listCallees(const Runtime &runtime) {
  llvm::json::Array callees;
  for (auto [library, function] : runtime.getCallees())
    callees.push_back(llvm::json::Array{library, function});
  return callees;
}

static llvm::json::Array listMarks(tt::FuncOp kernel) {
  auto texts = kernel->getAttrOfType<ArrayAttr>(kMarksAttr);
  return texts ? llvm::json::Array(texts.getAsValueRange<StringAttr>())
               : llvm::json::Array();
}

LogicalResult compile(ModuleOp source, llvm::TargetMachine &target,
                      const Machine &machine, const Options &options,
                      Stage last, function_ref<void(Stage, Printer)> offer) {
  auto stopsAfter = [&](Stage stage, Printer print) {
    offer(stage, print);
    return stage == last;
  };
  tt::FuncOp function = prepare(source, machine, options);
  if (!function)
    return failure();
  auto printFunction = [&](raw_ostream &os) {
    function.print(os, OpPrintingFlags().assumeVerified());
  };
  if (stopsAfter(Stage::Prepared, printFunction))
    return success();

  llvm::LLVMContext context;
  llvm::Module module(function.getName(), context);
  module.setTargetTriple(target.getTargetTriple());
  module.setDataLayout(target.createDataLayout());
  Kernel kernel(function, module, machine, options);
  if (stopsAfter(Stage::Plan,
                 [&](raw_ostream &os) { kernel.plan.print(function, os); }))
    return success();

  emitBody(kernel, function);
  if (kernel.hasFailed())
    return failure();
  if (llvm::verifyModule(module, &llvm::errs()))
    return function.emitError("the CPU back end generated invalid code");
  auto printLoops = [&](raw_ostream &os) {
    printFunction(os << kernel.summary << "\n");
  };
  auto printModule = [&](raw_ostream &os) { os << module; };
  if (stopsAfter(Stage::Loops, printLoops) ||
      stopsAfter(Stage::RawLlir, printModule))
    return success();

  optimize(kernel.b.getFunction(), kernel.b.getPieces(), target);
  if (stopsAfter(Stage::Llir, printModule))
    return success();
  std::string assembly = emitAssembly(module, target);
  if (stopsAfter(Stage::Asm, [&](raw_ostream &os) { os << assembly; }))
    return success();
  llvm::Expected<std::string> object = assemble(assembly, target);
  if (!object)
    return function.emitError(toString(object.takeError()));
  if (stopsAfter(Stage::Object, [&](raw_ostream &os) { os << *object; }))
    return success();
  offer(Stage::Metadata, [&](raw_ostream &os) {
    os << llvm::json::Object{{"name", function.getName()},
                             {"cpu_marks", listMarks(function)},
                             {"scratch_bytes", kernel.scratch.getSize()},
                             {"cpu_writes", findWrittenArguments(function)},
                             {"cpu_checks", describeChecks(function)},
                             {"cpu_calls", listCallees(kernel.runtime)}};
  });
  return success();
}

} // namespace graft::cpu
