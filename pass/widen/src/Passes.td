include "mlir/Pass/PassBase.td"

def Widen : Pass<"widen", "mlir::ModuleOp"> {
  let summary = "Compute addresses, and what guards them, in 64 bits";
  let description = [{
    Each 32-bit value that may overflow on its way to an address, a mask or a
    bound becomes 64 bits wide. Other users get its low half, as before. A hash
    that is reduced to an index goes on wrapping. The pass expects the front
    end's output, in which no constants have been folded.
  }];
  let options = [
    Option<"cudaGrid", "cuda-grid", "bool", "false",
           "A grid has at most 65535 programs along y and along z">
  ];
}

def WidenComparisons : Pass<"widen-comparisons", "mlir::ModuleOp"> {
  let summary = "Compare 64-bit positions once as scalars, and their lanes in 32 bits";
  let description = [{
    This hides from later passes that a comparison is linear, so it runs after
    those that split loops.
  }];
}
