include "mlir/Pass/PassBase.td"

def Intensity : Pass<"intensity", "mlir::ModuleOp"> {
  let summary = "Publish formulas for a kernel's bytes and FLOPs";
  let description = [{
    Each access and each floating-point op is counted over the programs, trips
    and lanes in which it is on. The kernel is not changed.
  }];
  let options = [
    ListOption<"cluster", "cluster", "int64_t", "The programs of a tlx cluster along each axis">
  ];
}
