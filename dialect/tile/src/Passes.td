include "mlir/Pass/PassBase.td"

def TileLower : Pass<"tile-lower", "mlir::ModuleOp"> {
  let summary = "Fold the tile dialect's ops, and lower the rest to Triton's";
  let description = [{
    Aligned slices and equal halves become reshapes, splits and joins. The
    others take one `tt.gather` that keeps its source's shape, since some
    releases abort on a gather that lengthens it.
  }];
}
