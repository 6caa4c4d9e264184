include "mlir/Pass/PassBase.td"

class Tlx_Pass<string name, list<Option> own = []> : Pass<name, "mlir::ModuleOp"> {
  let options = [
    Option<"warps", "warps", "int64_t", "4", "The kernel's `num_warps`">,
    Option<"registers", "registers", "int64_t", "0",
           "The kernel's `maxnreg`, or 0">,
    ListOption<"cluster", "cluster", "int64_t",
               "The programs of a cluster along each axis">
  ] # own;
}

def TlxPrepare : Tlx_Pass<"tlx-prepare", [
    Option<"isForCpu", "for-cpu", "bool", "false", "Each task is one thread">]> {
  let summary = "Bring a kernel into the form that the lowerings take, and check it";
  let description = [{
    Inlines calls, and gives each task its own copy of the constants and blocks
    that it takes from outside. Sizes the rings of descriptors. Refuses a dot's
    result that is used too soon, and whatever else a GPU could not run.
    Publishes "overflow" if the buffers do not fit in shared memory.
  }];
}

def TlxLowerForGpu : Tlx_Pass<"tlx-lower-for-gpu", [
    Option<"byStrips", "by-strips", "bool", "false",
           "Take slices with gaps one strip at a time">]> {
  let summary = "Lower to PTX what involves no block, and the rest to stand-ins";
}

def TlxFinishForGpu : Pass<"tlx-finish-for-gpu", "mlir::ModuleOp"> {
  let summary = "Replace the stand-ins, once Triton has chosen every layout";
  let dependentDialects = ["TlxDialect"];
}

def TlxLowerForCpu : Tlx_Pass<"tlx-lower-for-cpu"> {
  let summary = "Lower to calls of the runtime that stands in for a GPU";
}
