//===- Passes.td - The passes that come before code generation ------------===//
//
// Pipeline.cpp gives their order. `graft-cpu --pass=NAME` runs one, and
// test/Prepare has a file of examples for each.
//
//===----------------------------------------------------------------------===//

include "mlir/Pass/PassBase.td"

class KernelPass<string name> : Pass<name, "mlir::triton::FuncOp">;

def CheckEntry : Pass<"cpu-check-entry", "mlir::ModuleOp"> {
  let summary = "Refuse a module that has not exactly one public function";
  let description = [{
    That function is the kernel. Calls must have been inlined into it.
  }];
}

def PlaceMarks : KernelPass<"cpu-place-marks"> {
  let summary = "Give each mark for coverage a byte to set";
  let description = [{
    A mark is a call of `__graft_mark`, with a text as its library. The kernel
    gets a last argument, the address of a byte for each different text, and each
    call gets the address of its byte.
  }];
}

def LowerPtx : KernelPass<"cpu-lower-ptx"> {
  let summary = "Replace inline PTX with ordinary ops";
  let description = [{
    Assembly that it cannot translate stays, with the reason as an attribute.
    `cpu-check-supported` reports that, unless the op turns out to be dead.
  }];
}

def KeepPolling : KernelPass<"cpu-keep-polling"> {
  let summary = "Make the loads of a loop that watches a flag volatile";
  let description = [{
    On a GPU, a barrier or the `.cv` modifier makes a `while` loop load its flag
    afresh on every trip. The CPU drops both. So in a loop that has one of them,
    and neither a store nor a dot, each scalar load becomes volatile.
  }];
}

def DropHints : KernelPass<"cpu-drop-hints"> {
  let summary = "Erase barriers, assumptions and grid dependency controls";
  let description = [{
    A program is one thread and a launch ends before the next begins, so these
    ops order nothing. Assumptions are not trusted.
  }];
}

def Simplify : KernelPass<"cpu-simplify"> {
  let summary = "Apply local rewrites that change no result";
  let description = [{
    Computes blocks whose elements are all equal as scalars, moves transposes
    towards their users, folds `dot(a, b, 0) + c` into `dot(a, b, c)`, and turns
    a cheap `scf.if` that yields blocks into selects. It also folds constants,
    and removes dead and repeated ops.
  }];
}

def CheckSupported : KernelPass<"cpu-check-supported"> {
  let summary = "Refuse ops that the CPU back end cannot run";
  let description = [{
    Gives an error for inline assembly, a call of a function without a body, an
    unknown op or property, and a block whose extent is not a power of two.
  }];
}

def LowerDescriptors : KernelPass<"cpu-lower-descriptors"> {
  let summary = "Turn accesses through descriptors and block pointers into masked ones";
  let description = [{
    Each becomes a `tt.load`, `tt.store` or `tt.atomic_rmw` on a block of
    pointers. A descriptor that comes from the host or from control flow stays
    as a record, whose fields are read at run time (see PreparedIR.h).
  }];
}

def LowerDots : KernelPass<"cpu-lower-dots"> {
  let summary = "Convert each dot to a type that the processor multiplies";
  let description = [{
    Narrow floats are multiplied in f32, and `tt.dot_scaled` decodes its operands
    to f32. Bytes are multiplied in f32 too where that is exact, and otherwise as
    wider integers.
  }];
  let options = [
    Option<"byteDots", "byte-dots", "bool", "false",
           "Keep the dots of bytes that `cpu-make-products` takes">
  ];
}

def MakeProducts : KernelPass<"cpu-make-products"> {
  let summary = "Give dots to the launcher's matrix products";
  let description = [{
    Replaces each dot of matrices that is not tiny with the ops of
    `Products/ProductOps.h`. A loop whose trips only add a dot to what it
    carries becomes one product. Rows and columns that reach only masked-off
    lanes of stores are left out.
  }];
  let options = [
    Option<"unit", "unit", "Unit", "Unit::Avx512", "The instructions to use",
           [{llvm::cl::values(
               clEnumValN(Unit::None, "none", "Leave every dot as it is"),
               clEnumValN(Unit::Avx2, "avx2", "AVX2"),
               clEnumValN(Unit::Avx512, "avx512", "AVX-512"),
               clEnumValN(Unit::Amx, "amx", "AMX, and AVX-512 for f32"),
               clEnumValN(Unit::Neon, "neon", "AArch64's"))}]>,
    Option<"halfDots", "half-dots", "bool", "false",
           "Multiply bf16 and fp8 as bf16, and not as f32">
  ];
}

def WidenReductions : KernelPass<"cpu-widen-reductions"> {
  let summary = "Reduce and scan narrow floats in f32";
  let description = [{
    A GPU adds in a tree. The CPU adds in a row, which is as accurate only in a
    wider type. This applies where the combiner is one sum, maximum or minimum.
  }];
}

def CarryOffsets : KernelPass<"cpu-carry-offsets"> {
  let summary = "Let a loop carry one scalar in place of a block that it advances";
  let description = [{
    `ptrs += step` becomes `offset += step`, and each use of `ptrs` becomes
    `first + offset`. The block then needs no buffer, and its strides are
    visible. The old block is left for `cpu-simplify` to remove.
  }];
}

def OrientAccesses : KernelPass<"cpu-orient-accesses"> {
  let summary = "Transpose each access whose contiguous dimension is not its last";
  let description = [{
    Vectors run along a block's last dimension. So the access is made on the
    transposed pointers, and a loaded block is transposed back.
  }];
}

def OrientCarried : KernelPass<"cpu-orient-carried"> {
  let summary = "Transpose a loop's accumulators once, not its loads on every trip";
  let description = [{
    If every block that feeds an accumulator arrives transposed, the loop carries
    the accumulator transposed. `cpu-simplify` then cancels the transposes in
    the loop.
  }];
}

def OrderPrograms : KernelPass<"cpu-order-programs"> {
  let summary = "Run programs whose blocks are neighbours in memory one after another";
  let description = [{
    The launcher counts along axis 0 first. If most blocks continue their rows
    along another axis, the program ids are renumbered so that it comes first.
    A kernel is left alone if the order could be observed, or if it has a dot
    and that axis does not split the dot's depth.
  }];
}

def KeepClaims : KernelPass<"cpu-keep-claims"> {
  let summary = "Keep assertions, assumptions, hints and barriers for checked mode";
  let description = [{
    Each becomes one of the ops of Check/CheckOps.h, before the passes that would
    drop it or fold it away.
  }];
  let options = [
    Option<"hints", "hints", "bool", "true", "Keep hints and assumptions">,
    Option<"barriers", "barriers", "bool", "true", "Keep barriers">
  ];
}

def TraceUndefined : KernelPass<"cpu-trace-undefined"> {
  let summary = "Follow undefined lanes to stores, addresses and branches";
  let description = [{
    Each value that a masked load without `other`, a hint or an integer division
    can reach gets a shadow, which says for each lane where it became undefined.
    A `graft.check` tests the shadow before each op that such a lane must not
    reach.
  }];
  let options = [
    Option<"masks", "masks", "bool", "true", "Follow masked-off lanes">,
    Option<"divisions", "divisions", "bool", "true", "Follow quotients by zero">
  ];
}

def TraceNonFinite : KernelPass<"cpu-trace-non-finite"> {
  let summary = "Find the op that made each NaN or infinity that is stored";
  let description = [{
    Each computed float gets a shadow, and a `graft.check` tests it before each
    store and atomic.
  }];
}

def CheckWraps : KernelPass<"cpu-check-wraps"> {
  let summary = "Report offsets that are an index times a stride, in 32 bits";
  let description = [{
    The index comes from a program id, a loop's counter or a load. The
    `graft.check` before the access has the stride as its value.
  }];
}

def CheckAccesses : KernelPass<"cpu-check-accesses"> {
  let summary = "Put a `graft.access` before each load, store and atomic";
  let description = [{
    It names the tensor that the pointer came from. Where that is known only at
    run time, a tag follows the pointer through selections, loops and integers.
  }];
  let options = [
    Option<"trips", "trips", "bool", "true",
           "Also tell the runtime where loops and their trips begin">
  ];
}

def NumberSites : KernelPass<"cpu-number-sites"> {
  let summary = "Give each `graft.check` and `graft.access` its number";
  let description = [{
    The runtime reports by these numbers, and the kernel's metadata describes
    each.
  }];
}

def PrintThreads : KernelPass<"cpu-print-threads"> {
  let summary = "Print which threads of a GPU make each access of some TTGIR";
  let description = [{
    This is no part of a compilation. Checked mode runs it on the kernel as it is
    compiled for a GPU, once two accesses of one program have met.
  }];
}

def HoistInvariants : KernelPass<"cpu-hoist-invariants"> {
  let summary = "Move what is the same on every trip out of each `scf.for`";
  let description = [{
    This is MLIR's loop-invariant code motion, but it leaves `scf.while` alone.
  }];
}

def PlaceFirstCalls : KernelPass<"cpu-place-first-calls"> {
  let summary = "Move each `cpu.call` that is marked `first` to the kernel's start";
  let description = [{
    Such a call may change the program's ids, and other passes are free to move
    the ops that read them.
  }];
}
