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

def Sample : Pass<"graft-sample", "mlir::ModuleOp"> {
  let summary = "Makes a short grid run a sample of the programs of a long one";
  let description = [{
    The kernel then sees the grid `x` by `y` by `z`, whatever it is launched
    with. Program `i` of the launch, along its first axis, takes the ids of the
    `i`th program in an order that starts with the first and the last, and then
    goes back by `step` at a time, round and round the rest. So a longer launch
    runs what a shorter one does. One as long as the grid runs each program
    once, if `step` has no factor in common with the number after the first.

    An option that is 0 comes from the hidden argument `tools.NAME`, an i64.
  }];
  let options = [
    Option<"x", "x", "int64_t", "0", "The grid's first size">,
    Option<"y", "y", "int64_t", "0", "The grid's second size">,
    Option<"z", "z", "int64_t", "0", "The grid's third size">,
    Option<"step", "step", "int64_t", "0", "From one program to the next">,
    Option<"backwards", "backwards", "bool", "false",
           "Take the same programs in reverse order">,
  ];
  let dependentDialects = ["mlir::arith::ArithDialect"];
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
