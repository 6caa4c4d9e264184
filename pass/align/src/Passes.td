include "mlir/Pass/PassBase.td"

def Align : Pass<"align", "mlir::ModuleOp"> {
  let summary = "Give rows that start anywhere, and sizes without a hint, wide accesses";
  let description = [{
    Arguments get the divisibility that the launch has. A store that is still
    narrow is computed twice: for the lanes from the first aligned address on,
    and for the few at the row's two ends. Accesses that stay narrow get the
    layout in which neighbouring threads touch neighbouring elements.
  }];
  let dependentDialects = ["mlir::math::MathDialect", "mlir::scf::SCFDialect"];
  let options = [
    Option<"peel", "peel", "bool", "true", "Peel the ends of rows">,
    Option<"coalesce", "coalesce", "bool", "true",
           "Lay narrow accesses out across the threads">,
    Option<"sizes", "sizes", "bool", "true", "Hint the launch's divisibility">,
    Option<"division", "division", "bool", "true",
           "Publish whether align-division has work">,
    Option<"reorder", "reorder", "bool", "false",
           "Let the order of a sum depend on the row's address">,
    Option<"always", "always", "bool", "false",
           "Rewrite even where no gain is expected">,
    Option<"check", "check", "bool", "false",
           "Assert at run time that vectors are aligned as hints say">,
    Option<"threads", "threads", "unsigned", "128", "The threads of a program">,
    Option<"fuses", "fuses", "bool", "true",
           "Triton may fuse a product into a sum">,
    Option<"fixedAlignment", "fixed-alignment", "bool", "false",
           "Every launch has pointers that are aligned as this one's">
  ];
}

def AlignDivision : Pass<"align-division", "mlir::ModuleOp"> {
  let summary = "Divide blocks by a scalar with a multiplication";
  let dependentDialects = ["mlir::scf::SCFDialect"];
  let options = [
    Option<"always", "always", "bool", "false",
           "Rewrite even where no gain is expected">,
    Option<"threads", "threads", "unsigned", "128", "The threads of a program">
  ];
}
