#ifndef GRAFT_TOOLS_PASSES_TD
#define GRAFT_TOOLS_PASSES_TD

include "mlir/Pass/PassBase.td"

def Perturb : Pass<"graft-perturb", "mlir::ModuleOp"> {
  let summary = "Adds the noise that another correct compiler could cause";
  let description = [{
    Each inexact operation gets a random error of a few times its own bound,
    and each lane that a mask leaves undefined gets a chosen value. The spread
    of the outputs over several runs is then the kernel's tolerance.

    So that one compilation serves all runs, the kernel reads its settings from
    `struct { int32 seed; float scale; float drift; int32 fill; }` at `address`.
    `drift`, in [-1, 1], is the part of an error that has one sign throughout.

    Publishes `inexact`, `undefined_lanes`, `float_atomics`, `foreign_pointers`
    and `unmodelled`, the reasons why results may differ by more than that.
  }];
  let options = [Option<"address", "address", "uint64_t", "0", "The settings">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::math::MathDialect"];
}

def Shrink : Pass<"graft-shrink", "mlir::ModuleOp"> {
  let summary = "Applies one simplifying edit to a range of operations";
  let description = [{
    One step of `graft reduce`. The result is valid IR that computes something
    else. Operations are numbered from the last, so that those already tried
    keep their numbers when earlier ones die.
  }];
  let options = [
    Option<"edit", "edit", "std::string", "\"erase\"",
           "erase, constant, forward, unwrap, unmask or forget-locations">,
    Option<"choice", "choice", "unsigned", "0", "Which operand or region">,
    Option<"first", "first", "unsigned", "0", "The first operation to edit">,
    Option<"count", "count", "unsigned", "~0u", "How many to edit">,
  ];
  let dependentDialects = ["mlir::arith::ArithDialect"];
}

#endif // GRAFT_TOOLS_PASSES_TD
