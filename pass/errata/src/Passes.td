include "mlir/Pass/PassBase.td"

def Remedy : Pass<"errata-remedy", "mlir::ModuleOp"> {
  let summary = "Take from a kernel what may have made Triton fail on it";
  let description = [{
    Makes the named rewrites, none of which changes what the kernel means.
    It publishes those that found something to change as `rewritten`, and
    whether inline assembly may count on the number of threads as
    `names_threads`.
  }];
  let options = [
    ListOption<"rewrites", "rewrites", "std::string", "Their names">,
    Option<"deadCode", "dead-code", "bool", "false",
           "Only remove the code that never runs, which takes inlined IR">
  ];
}

def Errata : Pass<"errata", "mlir::ModuleOp"> {
  let summary = "Find code that Triton is known to miscompile, and rewrite it";
  let description = [{
    Runs the named detectors in turn, and publishes their findings as `found`.
    The pairs of arguments for which `overlap` matters go into `pairs`.
    Which errata apply to a release, and the cures that are not rewrites, are
    the business of the Python catalogue.
  }];
  let options = [
    ListOption<"ids", "ids", "std::string", "The errata to look for">,
    Option<"cure", "cure", "bool", "true", "Rewrite what is found">,
    Option<"overlap", "overlap", "bool", "true",
           "Whether the kernel's arguments may share memory">,
    Option<"ttgir", "ttgir", "bool", "false", "Whether the module is TTGIR">,
    Option<"lastTrips", "last-trips", "bool", "false",
           "Whether the pipeliner copies a loop's last trips">,
    Option<"release", "release", "int", "303", "Triton's release: 306 for 3.6">,
    Option<"numWarps", "num-warps", "int", "4", "The kernel's num_warps">,
    Option<"mostWarps", "most-warps", "int", "0", "The most that any function has">,
    Option<"numStages", "num-stages", "int", "3", "The kernel's num_stages">,
    Option<"warpSize", "warp-size", "int", "32", "Threads in a warp">
  ];
}

def ErrataAxes : Pass<"errata-axes", "mlir::ModuleOp"> {
  let summary = "Publish what `unproven-axes` can prove of each stored value";
  let description = [{
    Publishes `axes`: for each store, a contiguity, a divisibility and a
    constancy along each dimension. Tests hold these against what is stored.
  }];
}
