include "graft/Dialect/TT/TTBase.td"

def Tlx_Dialect : Dialect {
  let name = "tlx";
  let cppNamespace = "::graft::tlx";
  let summary = "Shared memory, asynchronous operations and tasks";
  let description = [{
    A buffer or a barrier is an `i32`, its address in the program's shared
    memory, so that Triton's loops, branches and calls carry it as they are.
    An op that touches a buffer says in a `!tlx.view` what lies there.

    All the warps of a task run each op together, and the op has its effect
    once, unless it says otherwise.
  }];
  let dependentDialects = ["::mlir::triton::TritonDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Tlx_ViewType : TypeDef<Tlx_Dialect, "View"> {
  let mnemonic = "view";
  let summary = "a tile of shared memory, or a slice of one";
  let description = [{
    `shape` is that of the view, before any transposition, and `tile` that of
    the whole tile. All dimensions but the last count as rows. The address of a
    slice is that of its first element, before swizzling.
  }];
  let parameters = (ins "::mlir::Type":$elementType,
                        ArrayRefParameter<"int64_t">:$shape,
                        ArrayRefParameter<"int64_t">:$tile,
                        DefaultValuedParameter<"bool", "false">:$transposed);
  let assemblyFormat = [{
    `<` $elementType `,` `[` $shape `]` `of` ` ` `[` $tile `]`
    (`,` `transposed` `=` $transposed^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    TileLayout getLayout() const;
    int64_t getColumns() const { return getShape().back(); }
    int64_t getRows() const;
    int64_t getBytes() const;
    bool isSlice() const { return getShape() != getTile(); }
    /// Whether it is smaller than the 8 rows of a strip that are swizzled together.
    bool cutsSwizzle() const;
    /// The type of the block that is loaded from the view, or stored in it.
    ::mlir::RankedTensorType getBlockType() const;
  }];
}

def Tlx_View : TypeAttrBase<"::graft::tlx::ViewType", "a view">;

class Tlx_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tlx_Dialect, mnemonic, traits> {
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

class Tlx_CheckedOp<string mnemonic, list<Trait> traits = []>
    : Tlx_Op<mnemonic, traits> {
  let hasVerifier = 1;
}

class Tlx_OneOf<list<string> words> : StringBasedAttr<
    Or<!foreach(word, words, CPred<
        "::llvm::cast<::mlir::StringAttr>($_self) == \"" # word # "\"">)>,
    "one of '" # !interleave(words, "', '") # "'">;

defvar Tlx_Count = ConfinedAttr<I64Attr, [IntPositive]>;
defvar Tlx_Pending = ConfinedAttr<I64Attr, [IntNonNegative]>;
defvar Tlx_Eviction = Tlx_OneOf<["", "evict_first", "evict_last"]>;

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

def Tlx_AllocOp : Tlx_CheckedOp<"alloc"> {
  let summary = "`count` tiles, one after another, with undefined contents";
  let arguments = (ins Tlx_View:$view, Tlx_Count:$count);
  let results = (outs I32:$address);
  let extraClassDeclaration = [{
    int64_t getBytes() { return getCount() * getView().getBytes(); }
  }];
}

def Tlx_IndexOp : Tlx_CheckedOp<"index", [Pure]> {
  let summary = "One of `count` tiles or barriers, which are `stride` bytes apart";
  let description = [{ An index out of range is an error only if it is used. }];
  let arguments = (ins I32:$base, I32:$index, Tlx_Count:$stride, Tlx_Count:$count);
  let results = (outs I32:$address);
}

def Tlx_SliceOp : Tlx_CheckedOp<"slice", [Pure]> {
  let summary = "The part that `view` describes, from `offsets` in the view at `base`";
  let arguments = (ins I32:$base, Tlx_View:$view, DenseI64ArrayAttr:$offsets);
  let results = (outs I32:$address);
  let extraClassDeclaration = [{
    int64_t getRow() { return getOffsets().size() == 2 ? getOffsets()[0] : 0; }
    int64_t getColumn() { return getOffsets().back(); }
    int64_t getByteOffset() {
      return getView().getLayout().getOffset(getRow(), getColumn());
    }
  }];
}

def Tlx_LoadOp : Tlx_CheckedOp<"load"> {
  let summary = "Reads a buffer into a block";
  let arguments = (ins I32:$buffer, Tlx_View:$view);
  let results = (outs TT_Tensor:$block);
}

def Tlx_StoreOp : Tlx_CheckedOp<"store"> {
  let summary = "Writes a block into a buffer";
  let arguments = (ins I32:$buffer, TT_Tensor:$block, Tlx_View:$view);
}

//===----------------------------------------------------------------------===//
// Copies in groups (cp.async)
//===----------------------------------------------------------------------===//

def Tlx_AsyncLoadOp : Tlx_CheckedOp<"async_load"> {
  let summary = "Starts to copy `block`, which a `tt.load` gives, into a buffer";
  let arguments = (ins I32:$buffer, TT_Tensor:$block, Tlx_View:$view);
}

def Tlx_CommitGroupOp : Tlx_Op<"commit_group"> {
  let summary = "Makes a group of the task's copies since the last; it may be empty";
}

def Tlx_WaitGroupOp : Tlx_Op<"wait_group"> {
  let summary = "Waits until only the task's `pending` newest groups are unfinished";
  let arguments = (ins Tlx_Pending:$pending);
}

//===----------------------------------------------------------------------===//
// Bulk copies (TMA)
//===----------------------------------------------------------------------===//

def Tlx_DescriptorLoadOp : Tlx_CheckedOp<"descriptor_load"> {
  let summary = "Starts to copy a descriptor's block into a buffer, if `pred`";
  let description = [{
    The block's bytes count towards `barrier` when they have arrived. With
    `multicast`, each program of the cluster whose rank is a set bit of
    `targets` gets the block and the count, at the same addresses.
  }];
  let arguments = (ins TT_TensorDescType:$descriptor, I32:$buffer, I32:$barrier,
                       I1:$pred, I32:$targets, Variadic<I32>:$indices,
                       Tlx_View:$view, BoolAttr:$multicast, Tlx_Eviction:$eviction);
}

def Tlx_DescriptorStoreOp : Tlx_CheckedOp<"descriptor_store"> {
  let summary = "Starts to copy a buffer to a descriptor's block, as a group of its own";
  let description = [{ `is_signed` says how `min` and `max` compare integers. }];
  let arguments = (ins TT_TensorDescType:$descriptor, I32:$buffer,
                       Variadic<I32>:$indices, Tlx_View:$view, Tlx_Eviction:$eviction,
                       Tlx_OneOf<["", "add", "min", "max", "and", "or", "xor"]>:$reduce,
                       BoolAttr:$is_signed);
}

def Tlx_DescriptorPrefetchOp : Tlx_CheckedOp<"descriptor_prefetch"> {
  let summary = "Brings a descriptor's block into the L2 cache, if `pred`";
  let arguments = (ins TT_TensorDescType:$descriptor, I1:$pred,
                       Variadic<I32>:$indices, Tlx_Eviction:$eviction);
}

def Tlx_DescriptorSlotOp : Tlx_Op<"descriptor_slot"> {
  let summary = "The descriptor that has just been made lies in `slot` of `count`";
  let description = [{
    It stays valid until its op makes another in that slot. With no `slot`, the
    op's descriptors take the slots in turn.
  }];
  let arguments = (ins TT_TensorDescType:$descriptor, Optional<I32>:$slot,
                       Tlx_Count:$count);
}

def Tlx_BulkLoadOp : Tlx_CheckedOp<"bulk_load"> {
  let summary = "Starts to copy `bytes` into a vector; they count towards `barrier`";
  let description = [{ The count and both addresses are multiples of 16. }];
  let arguments = (ins TT_PointerType:$pointer, I32:$buffer, I32:$bytes,
                       I32:$barrier, Tlx_View:$view);
}

def Tlx_BulkStoreOp : Tlx_CheckedOp<"bulk_store"> {
  let summary = "Starts to copy `bytes` out of a vector, as a group of its own";
  let description = [{ The count and both addresses are multiples of 16. }];
  let arguments = (ins TT_PointerType:$pointer, I32:$buffer, I32:$bytes,
                       Tlx_View:$view);
}

def Tlx_StoreWaitOp : Tlx_Op<"store_wait"> {
  let summary = "Waits until only the task's `pending` newest stores are unfinished";
  let description = [{
    With `read_only`, a store is finished once it has read its buffer. The end
    of a task, and that of the kernel, wait for all its stores.
  }];
  let arguments = (ins Tlx_Pending:$pending, BoolAttr:$read_only);
}

def Tlx_FenceOp : Tlx_Op<"fence"> {
  let arguments = (ins Tlx_OneOf<["async_shared", "gpu", "sys"]>:$scope);
}

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

def Tlx_AllocBarriersOp : Tlx_CheckedOp<"alloc_barriers"> {
  let summary = "`count` mbarriers in phase 0, which `arrivals` arrivals complete";
  let description = [{
    A phase also waits for the bytes that have been announced. With `per_warp`,
    each warp's arrival counts, where otherwise the task's does. Outside tasks,
    the op is a `tlx.cluster_barrier` too.
  }];
  let arguments = (ins Tlx_Count:$count, Tlx_Count:$arrivals, BoolAttr:$per_warp);
  let results = (outs I32:$address);
}

def Tlx_BarrierWaitOp : Tlx_Op<"barrier_wait"> {
  let summary = "If `pred`, waits while the barrier's phase has the parity of `phase`";
  let arguments = (ins I32:$barrier, I32:$phase, I1:$pred);
}

def Tlx_BarrierArriveOp : Tlx_CheckedOp<"barrier_arrive"> {
  let summary = "If `pred`, arrives `count` times; with a `rank`, in that program";
  let arguments = (ins I32:$barrier, I1:$pred, Optional<I32>:$rank,
                       Tlx_Count:$count, BoolAttr:$per_warp);
}

def Tlx_BarrierExpectOp : Tlx_CheckedOp<"barrier_expect"> {
  let summary = "If `pred`, announces `bytes` for this phase, and arrives once";
  let arguments = (ins I32:$barrier, I32:$bytes, I1:$pred);
}

def Tlx_NamedBarrierOp : Tlx_CheckedOp<"named_barrier"> {
  let summary = "The task's threads arrive at barrier `id`, which opens at `threads`";
  let arguments = (ins I32:$id, I32:$threads, BoolAttr:$waits);
}

def Tlx_ClusterBarrierOp : Tlx_Op<"cluster_barrier"> {
  let summary = "Waits for the other programs of the cluster. No task may hold it";
  let description = [{ The end of the kernel is one too. }];
}

//===----------------------------------------------------------------------===//
// Dots
//===----------------------------------------------------------------------===//

def Tlx_DotOp : Tlx_CheckedOp<"dot", [AllTypesMatch<["acc", "result"]>]> {
  let summary = "Starts `a * b + acc`, or `a * b` unless `use_acc`";
  let description = [{
    `a` is a block, or a buffer if there is an `a_view`. Until a wait has
    covered the dot, its buffers are in use, and its result may only be waited
    for or be the `acc` of another dot.
  }];
  let arguments = (ins AnyTypeOf<[I32, TT_Tensor]>:$a, I32:$b, TT_Tensor:$acc,
                       I1:$use_acc, OptionalAttr<Tlx_View>:$a_view, Tlx_View:$b_view);
  let results = (outs TT_Tensor:$result);
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getABlockType();
  }];
}

def Tlx_DotWaitOp : Tlx_Op<"dot_wait", [AllTypesMatch<["block", "result"]>]> {
  let summary = "Waits until only the task's `pending` newest dots are unfinished";
  let arguments = (ins TT_Tensor:$block, Tlx_Pending:$pending);
  let results = (outs TT_Tensor:$result);
}

//===----------------------------------------------------------------------===//
// Tasks
//===----------------------------------------------------------------------===//

class Tlx_RegionOp<string mnemonic, list<Trait> traits = []>
    : Tlx_CheckedOp<mnemonic, traits> {
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "attr-dict-with-keyword $body";
}

def Tlx_TasksOp : Tlx_RegionOp<"tasks"> {
  let summary = "Runs its tasks side by side, and ends when they all have";
  let description = [{ `tlx-prepare` leaves nothing in it but tasks. }];
  let extraClassDeclaration = [{
    TaskOp getDefaultTask();
    /// The tasks that have warps of their own.
    ::llvm::SmallVector<TaskOp> getWorkers();
  }];
}

def Tlx_TaskOp : Tlx_RegionOp<"task"> {
  let summary = "One replica of a task";
  let description = [{
    The default task runs on the kernel's own warps. `registers` is 0 if the
    kernel names no budget. After `tlx-prepare`, any other task takes no block
    and no constant from outside.
  }];
  let arguments = (ins BoolAttr:$is_default, Tlx_Count:$warps, I64Attr:$registers,
                       Tlx_Pending:$replica);
}

def Tlx_YieldOp : Tlx_Op<"yield", [Pure, Terminator]> {
  let summary = "Ends a region. `tlx-prepare` drops `variables`, which nothing can read";
  let arguments = (ins Variadic<AnyType>:$variables);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($variables^ `:` type($variables))?";
}

class Tlx_QueryOp<string mnemonic, string what, list<Trait> traits = [Pure],
                  Type type = I32> : Tlx_Op<mnemonic, traits> {
  let summary = what;
  let results = (outs type:$result);
}

def Tlx_ReplicaIdOp : Tlx_QueryOp<"replica_id",
    "The `replica` of the task around it, which `tlx-prepare` puts in its place", []>;
def Tlx_ClusterRankOp : Tlx_QueryOp<"cluster_rank",
    "The program's number in its cluster, with axis 0 fastest">;
def Tlx_ThreadIdOp : Tlx_QueryOp<"thread_id", "The thread's number in its program">;
def Tlx_ClockOp : Tlx_QueryOp<"clock", "A counter that never falls", [], I64>;
