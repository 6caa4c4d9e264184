include "mlir/Pass/PassBase.td"

def Split : Pass<"split", "mlir::ModuleOp"> {
  let summary = "Give the iterations and programs that need no mask a copy without it";
  let description = [{
    A loop is cut where a comparison on its counter changes value, and in each
    piece the comparisons whose value is known are folded. Straight-line code
    that is masked on the program id gets an unmasked twin for full blocks.
    What cannot be proved, such as that an index does not wrap, is tested at
    run time, and the code as written runs if a test fails.
  }];
  let options = [
    Option<"always", "always", "bool", "false",
           "Split even where no gain is expected">,
    Option<"maxGrowth", "max-growth", "unsigned", "4",
           "Stop before a function grows past this many times its size">,
    Option<"leastDotRows", "least-dot-rows", "unsigned", "0",
           "Leave a loop alone that has a dot for warp groups with fewer rows">
  ];
}
