// --to-triton=ttg-barrier
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>, !tt.ptr<f32>, !tt.ptr<i32>, i32) -> (), sym_name = "elementwise", sym_visibility = "public"}> ({
  ^bb0(%X: !tt.ptr<f32>, %C: !tt.ptr<f32>, %N: !tt.ptr<i32>, %n: i32):
    %far = "arith.constant"() <{value = dense<4> : tensor<32xi64>}> : () -> tensor<32xi64>
    %x = "arith.constant"() <{value = dense<2.000000e+00> : tensor<32xf32>}> : () -> tensor<32xf32>
    %x_0 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<32xf32>}> : () -> tensor<32xf32>
    %x_1 = "arith.constant"() <{value = dense<1.000000e+00> : tensor<32xf32>}> : () -> tensor<32xf32>
    %0 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %i = "tt.get_program_id"() <{axis = 0 : i32}> : () -> i32
    %i_2 = "tt.get_num_programs"() <{axis = 1 : i32}> : () -> i32
    %i_3 = "arith.muli"(%i, %i_2) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    %i_4 = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32>
    %i_5 = "tt.splat"(%i_3) : (i32) -> tensor<32xi32>
    %i_6 = "arith.addi"(%i_5, %i_4) <{overflowFlags = #arith.overflow<none>}> : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi32>
    %1 = "arith.cmpi"(%n, %0) <{predicate = 4 : i64}> : (i32, i32) -> i1
    "llvm.intr.assume"(%1) <{op_bundle_sizes = array<i32>}> : (i1) -> ()
    %x_7 = "tt.splat"(%C) : (!tt.ptr<f32>) -> tensor<32x!tt.ptr<f32>>
    %x_8 = "tt.addptr"(%x_7, %i_6) : (tensor<32x!tt.ptr<f32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<f32>>
    %x_9 = "tt.splat"(%n) : (i32) -> tensor<32xi32>
    %x_10 = "arith.cmpi"(%i_6, %x_9) <{predicate = 2 : i64}> : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi1>
    %x_11 = "tt.load"(%x_8, %x_10, %x_1) <{boundaryCheck = array<i32>, cache = 3 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 1, 1>}> : (tensor<32x!tt.ptr<f32>>, tensor<32xi1>, tensor<32xf32>) -> tensor<32xf32>
    %x_12 = "tt.splat"(%X) : (!tt.ptr<f32>) -> tensor<32x!tt.ptr<f32>>
    %x_13 = "tt.addptr"(%x_12, %i_6) : (tensor<32x!tt.ptr<f32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<f32>>
    %x_14 = "tt.load"(%x_13) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 3 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x!tt.ptr<f32>>) -> tensor<32xf32>
    %x_15 = "arith.addf"(%x_11, %x_14) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %x_16 = "tt.precise_sqrt"(%x_15) : (tensor<32xf32>) -> tensor<32xf32>
    %x_17 = "tt.precise_divf"(%x_16, %x_15) : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %x_18 = "tt.clampf"(%x_17, %x_0, %x) <{propagateNan = 0 : i32}> : (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %x_19 = "tt.fp_to_fp"(%x_15) <{rounding = 1 : i32}> : (tensor<32xf32>) -> tensor<32xf8E5M2>
    %x_20 = "tt.fp_to_fp"(%x_19) : (tensor<32xf8E5M2>) -> tensor<32xf32>
    %x_21 = "math.exp"(%x_20) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>) -> tensor<32xf32>
    %x_22 = "arith.addf"(%x_18, %x_21) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %far_23 = "tt.ptr_to_int"(%x_13) : (tensor<32x!tt.ptr<f32>>) -> tensor<32xi64>
    %far_24 = "arith.addi"(%far_23, %far) <{overflowFlags = #arith.overflow<none>}> : (tensor<32xi64>, tensor<32xi64>) -> tensor<32xi64>
    %far_25 = "tt.int_to_ptr"(%far_24) : (tensor<32xi64>) -> tensor<32x!tt.ptr<f32>>
    "ttg.barrier"() <{addrSpace = 31 : i32}> : () -> ()
    "tt.store"(%far_25, %x_22) <{boundaryCheck = array<i32>, cache = 5 : i32, evict = 1 : i32}> : (tensor<32x!tt.ptr<f32>>, tensor<32xf32>) -> ()
    %2 = "tt.splat"(%N) : (!tt.ptr<i32>) -> tensor<32x!tt.ptr<i32>>
    %3 = "tt.addptr"(%2, %i_6) : (tensor<32x!tt.ptr<i32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<i32>>
    %4 = "tt.bitcast"(%x_22) : (tensor<32xf32>) -> tensor<32xi32>
    %5 = "tt.mulhiui"(%4, %i_6) : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi32>
    "tt.store"(%3, %5) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x!tt.ptr<i32>>, tensor<32xi32>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>, !tt.ptr<i32>) -> (), sym_name = "shapes", sym_visibility = "public"}> ({
  ^bb0(%X: !tt.ptr<f32>, %N: !tt.ptr<i32>):
    %0 = "arith.constant"() <{value = 32 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = dense<31> : tensor<32xi32>}> : () -> tensor<32xi32>
    %2 = "arith.constant"() <{value = dense<1.000000e+00> : tensor<32xf32>}> : () -> tensor<32xf32>
    %i = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32>
    %x = "tt.splat"(%X) : (!tt.ptr<f32>) -> tensor<32x!tt.ptr<f32>>
    %x_0 = "tt.addptr"(%x, %i) : (tensor<32x!tt.ptr<f32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<f32>>
    %x_1 = "tt.load"(%x_0) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x!tt.ptr<f32>>) -> tensor<32xf32>
    %3 = "arith.addf"(%x_1, %2) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %4 = "tt.join"(%x_1, %3) : (tensor<32xf32>, tensor<32xf32>) -> tensor<32x2xf32>
    %5 = "tt.reshape"(%4) : (tensor<32x2xf32>) -> tensor<2x32xf32>
    %6 = "tt.trans"(%5) <{order = array<i32: 1, 0>}> : (tensor<2x32xf32>) -> tensor<32x2xf32>
    %7:2 = "tt.split"(%6) : (tensor<32x2xf32>) -> (tensor<32xf32>, tensor<32xf32>)
    %8 = "arith.subi"(%1, %i) <{overflowFlags = #arith.overflow<none>}> : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi32>
    %9 = "tt.gather"(%7#0, %8) <{axis = 0 : i32}> : (tensor<32xf32>, tensor<32xi32>) -> tensor<32xf32>
    %10 = "tt.scan"(%7#1) <{axis = 0 : i32, reverse = false}> ({
    ^bb0(%arg4: f32, %arg5: f32):
      %29 = "arith.addf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "tt.scan.return"(%29) : (f32) -> ()
    }) : (tensor<32xf32>) -> tensor<32xf32>
    %11 = "arith.addf"(%9, %10) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %12 = "tt.expand_dims"(%7#0) <{axis = 1 : i32}> : (tensor<32xf32>) -> tensor<32x1xf32>
    %13 = "tt.expand_dims"(%7#1) <{axis = 0 : i32}> : (tensor<32xf32>) -> tensor<1x32xf32>
    %14 = "tt.broadcast"(%12) : (tensor<32x1xf32>) -> tensor<32x32xf32>
    %15 = "tt.broadcast"(%13) : (tensor<1x32xf32>) -> tensor<32x32xf32>
    %16 = "arith.mulf"(%14, %15) <{fastmath = #arith.fastmath<none>}> : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
    %17 = "tt.reduce"(%16) <{axis = 1 : i32}> ({
    ^bb0(%arg2: f32, %arg3: f32):
      %28 = "arith.addf"(%arg2, %arg3) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "tt.reduce.return"(%28) : (f32) -> ()
    }) : (tensor<32x32xf32>) -> tensor<32xf32>
    %18 = "arith.addf"(%11, %17) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    "tt.store"(%x_0, %18) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x!tt.ptr<f32>>, tensor<32xf32>) -> ()
    %19 = "tt.addptr"(%X, %0) : (!tt.ptr<f32>, i32) -> !tt.ptr<f32>
    %20 = "tt.make_range"() <{end = 64 : i32, start = 0 : i32}> : () -> tensor<64xi32>
    %21 = "tt.splat"(%19) : (!tt.ptr<f32>) -> tensor<64x!tt.ptr<f32>>
    %22 = "tt.addptr"(%21, %20) : (tensor<64x!tt.ptr<f32>>, tensor<64xi32>) -> tensor<64x!tt.ptr<f32>>
    %23 = "tt.cat"(%7#0, %7#1) : (tensor<32xf32>, tensor<32xf32>) -> tensor<64xf32>
    "tt.store"(%22, %23) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<64x!tt.ptr<f32>>, tensor<64xf32>) -> ()
    %24 = "tt.splat"(%N) : (!tt.ptr<i32>) -> tensor<32x!tt.ptr<i32>>
    %25 = "tt.addptr"(%24, %i) : (tensor<32x!tt.ptr<i32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<i32>>
    %26 = "tt.load"(%25) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x!tt.ptr<i32>>) -> tensor<32xi32>
    %27 = "tt.histogram"(%26) : (tensor<32xi32>) -> tensor<32xi32>
    "tt.store"(%25, %27) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x!tt.ptr<i32>>, tensor<32xi32>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<i32>, i32) -> (), sym_name = "control", sym_visibility = "public"}> ({
  ^bb0(%N: !tt.ptr<i32>, %n: i32):
    %4 = "arith.constant"() <{value = 2 : i32}> : () -> i32
    %5 = "arith.constant"() <{value = 3 : i32}> : () -> i32
    %6 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %7 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %n_0 = "scf.while"(%n) ({
    ^bb0(%n_6: i32):
      %13 = "tt.atomic_cas"(%N, %7, %6) <{scope = 1 : i32, sem = 4 : i32}> : (!tt.ptr<i32>, i32, i32) -> i32
      %14 = "arith.cmpi"(%13, %7) <{predicate = 1 : i64}> : (i32, i32) -> i1
      "scf.condition"(%14, %n_6) : (i1, i32) -> ()
    }, {
    ^bb0(%n_4: i32):
      %n_5 = "arith.addi"(%n_4, %6) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "scf.yield"(%n_5) : (i32) -> ()
    }) : (i32) -> i32
    %n_1 = "scf.for"(%7, %n_0, %4, %n_0) ({
    ^bb0(%arg4: i32, %n_2: i32):
      %9 = "arith.subi"(%n_0, %arg4) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %10 = "arith.remsi"(%9, %5) : (i32, i32) -> i32
      %11 = "arith.cmpi"(%10, %7) <{predicate = 1 : i64}> : (i32, i32) -> i1
      %12 = "scf.if"(%11) ({
        %n_3 = "tt.call"(%N, %9) <{callee = @corpus.callee__Pi32_i32}> : (!tt.ptr<i32>, i32) -> i32
        "scf.yield"(%n_3) : (i32) -> ()
      }, {
        "scf.yield"(%n_2) : (i32) -> ()
      }) : (i1) -> i32
      "scf.yield"(%12) : (i32) -> ()
    }) {tt.num_stages = 2 : i32} : (i32, i32, i32, i32) -> i32
    "tt.print"(%n_1) <{hex = false, isSigned = array<i32: 1>, prefix = " \22opaque.x\22( #blocked\0A^bb1: e: "}> : (i32) -> ()
    %8 = "arith.cmpi"(%n_1, %7) <{predicate = 4 : i64}> : (i32, i32) -> i1
    "tt.assert"(%8) <{message = "!tt.ptr<f32> // no comment"}> : (i1) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
  "tt.func"() <{function_type = (!tt.ptr<i32>, i32) -> i32, sym_name = "corpus.callee__Pi32_i32", sym_visibility = "private"}> ({
  ^bb0(%N: !tt.ptr<i32>, %n: i32):
    %0 = "arith.constant"() <{value = true}> : () -> i1
    %1 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %2 = "arith.cmpi"(%n, %1) <{predicate = 2 : i64}> : (i32, i32) -> i1
    "cf.cond_br"(%2)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
  ^bb1:  // pred: ^bb0
    "tt.return"(%1) : (i32) -> ()
  ^bb2:  // pred: ^bb0
    %3 = "tt.atomic_rmw"(%N, %n, %0) <{atomic_rmw_op = 4 : i32, scope = 1 : i32, sem = 4 : i32}> : (!tt.ptr<i32>, i32, i1) -> i32
    "tt.return"(%3) : (i32) -> ()
  }) {noinline = true} : () -> ()
}) : () -> ()
// -----
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>
#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0]}>
#smem = #ttg.shared_memory
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f16>, !tt.ptr<f32>, i32) -> (), sym_name = "matmul", sym_visibility = "public"}> ({
  ^bb0(%H: !tt.ptr<f16>, %X: !tt.ptr<f32>, %n: i32):
    %0 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<32x32xf32, #mma>}> : () -> tensor<32x32xf32, #mma>
    %1 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %3 = "arith.constant"() <{value = dense<32> : tensor<32x1xi32, #blocked>}> : () -> tensor<32x1xi32, #blocked>
    %at = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %at_0 = "tt.expand_dims"(%at) <{axis = 1 : i32}> : (tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>) -> tensor<32x1xi32, #blocked>
    %at_1 = "arith.muli"(%at_0, %3) <{overflowFlags = #arith.overflow<none>}> : (tensor<32x1xi32, #blocked>, tensor<32x1xi32, #blocked>) -> tensor<32x1xi32, #blocked>
    %at_2 = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %at_3 = "tt.expand_dims"(%at_2) <{axis = 0 : i32}> : (tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked}>>) -> tensor<1x32xi32, #blocked>
    %at_4 = "tt.broadcast"(%at_1) : (tensor<32x1xi32, #blocked>) -> tensor<32x32xi32, #blocked>
    %at_5 = "tt.broadcast"(%at_3) : (tensor<1x32xi32, #blocked>) -> tensor<32x32xi32, #blocked>
    %at_6 = "arith.addi"(%at_4, %at_5) <{overflowFlags = #arith.overflow<none>}> : (tensor<32x32xi32, #blocked>, tensor<32x32xi32, #blocked>) -> tensor<32x32xi32, #blocked>
    %total = "tt.splat"(%H) : (!tt.ptr<f16>) -> tensor<32x32x!tt.ptr<f16>, #blocked>
    %total_7 = "tt.addptr"(%total, %at_6) : (tensor<32x32x!tt.ptr<f16>, #blocked>, tensor<32x32xi32, #blocked>) -> tensor<32x32x!tt.ptr<f16>, #blocked>
    %total_8 = "arith.cmpi"(%n, %2) <{predicate = 4 : i64}> : (i32, i32) -> i1
    %total_9 = "tt.splat"(%total_8) : (i1) -> tensor<32x32xi1, #blocked>
    %total_10 = "tt.load"(%total_7, %total_9) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 1, 0>}> : (tensor<32x32x!tt.ptr<f16>, #blocked>, tensor<32x32xi1, #blocked>) -> tensor<32x32xf16, #blocked>
    %total_11 = "ttg.local_alloc"(%total_10) : (tensor<32x32xf16, #blocked>) -> !ttg.memdesc<32x32xf16, #shared, #smem>
    %total_12 = "scf.for"(%2, %n, %1, %0) ({
    ^bb0(%total_13: i32, %total_14: tensor<32x32xf32, #mma>):
      %total_15 = "tt.addptr"(%H, %total_13) : (!tt.ptr<f16>, i32) -> !tt.ptr<f16>
      %total_16 = "tt.splat"(%total_15) : (!tt.ptr<f16>) -> tensor<32x32x!tt.ptr<f16>, #blocked>
      %total_17 = "tt.addptr"(%total_16, %at_6) : (tensor<32x32x!tt.ptr<f16>, #blocked>, tensor<32x32xi32, #blocked>) -> tensor<32x32x!tt.ptr<f16>, #blocked>
      %total_18 = "tt.load"(%total_17) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x32x!tt.ptr<f16>, #blocked>) -> tensor<32x32xf16, #blocked>
      %total_19 = "ttg.local_alloc"(%total_18) : (tensor<32x32xf16, #blocked>) -> !ttg.memdesc<32x32xf16, #shared, #smem>
      %total_20 = "ttg.local_load"(%total_19) : (!ttg.memdesc<32x32xf16, #shared, #smem>) -> tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
      %total_21 = "ttg.local_load"(%total_11) : (!ttg.memdesc<32x32xf16, #shared, #smem>) -> tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
      %total_22 = "tt.dot"(%total_20, %total_21, %total_14) <{inputPrecision = 0 : i32, maxNumImpreciseAcc = 0 : i32}> : (tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>, tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>, tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #mma>
      "scf.yield"(%total_22) : (tensor<32x32xf32, #mma>) -> ()
    }) : (i32, i32, i32, tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #mma>
    %4 = "tt.splat"(%X) : (!tt.ptr<f32>) -> tensor<32x32x!tt.ptr<f32>, #blocked>
    %5 = "tt.addptr"(%4, %at_6) : (tensor<32x32x!tt.ptr<f32>, #blocked>, tensor<32x32xi32, #blocked>) -> tensor<32x32x!tt.ptr<f32>, #blocked>
    %6 = "ttg.convert_layout"(%total_12) : (tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #blocked>
    "tt.store"(%5, %6) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x32x!tt.ptr<f32>, #blocked>, tensor<32x32xf32, #blocked>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>, i32) -> (), sym_name = "block_pointer", sym_visibility = "public"}> ({
  ^bb0(%X: !tt.ptr<f32>, %n: i32):
    %block = "arith.extsi"(%n) : (i32) -> i64
    %block_0 = "arith.constant"() <{value = 1 : i64}> : () -> i64
    %block_1 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %block_2 = "tt.make_tensor_ptr"(%X, %block, %block_0, %block_1) <{order = array<i32: 0>}> : (!tt.ptr<f32>, i64, i64, i32) -> !tt.ptr<tensor<32xf32>>
    %0 = "arith.constant"() <{value = 32 : i32}> : () -> i32
    %1 = "tt.advance"(%block_2, %0) : (!tt.ptr<tensor<32xf32>>, i32) -> !tt.ptr<tensor<32xf32>>
    %2 = "tt.load"(%block_2) <{boundaryCheck = array<i32: 0>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>, padding = 2 : i32}> : (!tt.ptr<tensor<32xf32>>) -> tensor<32xf32>
    "tt.store"(%1, %2) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (!tt.ptr<tensor<32xf32>>, tensor<32xf32>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>) -> (), sym_name = "mapped", sym_visibility = "public"}> ({
  ^bb0(%X: !tt.ptr<f32>):
    %0 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %x = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32>
    %x_0 = "tt.splat"(%X) : (!tt.ptr<f32>) -> tensor<32x!tt.ptr<f32>>
    %x_1 = "tt.addptr"(%x_0, %x) : (tensor<32x!tt.ptr<f32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<f32>>
    %x_2 = "tt.load"(%x_1) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x!tt.ptr<f32>>) -> tensor<32xf32>
    %x_3 = "tt.map_elementwise"(%x_2) <{pack = 1 : i32}> ({
    ^bb0(%x_4: f32):
      %8 = "arith.cmpf"(%x_4, %0) <{fastmath = #arith.fastmath<none>, predicate = 4 : i64}> : (f32, f32) -> i1
      "cf.cond_br"(%8, %x_4)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 1>}> : (i1, f32) -> ()
    ^bb1:  // pred: ^bb0
      %9 = "arith.subf"(%0, %x_4) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "cf.br"(%9)[^bb2] : (f32) -> ()
    ^bb2(%10: f32):  // 2 preds: ^bb0, ^bb1
      "tt.map_elementwise.return"(%10) : (f32) -> ()
    }) : (tensor<32xf32>) -> tensor<32xf32>
    %1 = "tt.reshape"(%x_3) <{allow_reorder}> : (tensor<32xf32>) -> tensor<32xf32>
    %2 = "tt.reduce"(%1) <{axis = 0 : i32}> ({
    ^bb0(%arg1: f32, %arg2: f32):
      %7 = "arith.addf"(%arg1, %arg2) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "tt.reduce.return"(%7) : (f32) -> ()
    }) : (tensor<32xf32>) -> f32
    %3 = "tt.splat"(%X) : (!tt.ptr<f32>) -> tensor<1x!tt.ptr<f32>>
    %4 = "tt.load"(%3) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<1x!tt.ptr<f32>>) -> tensor<1xf32>
    %5 = "tt.unsplat"(%4) : (tensor<1xf32>) -> f32
    %6 = "arith.addf"(%2, %5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    "tt.store"(%X, %6) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (!tt.ptr<f32>, f32) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>) -> (), sym_name = "nvidia_only", sym_visibility = "public"}> ({
  ^bb0(%X: !tt.ptr<f32>):
    %x = "tt.load"(%X) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<f32>) -> f32
    %x_0 = "tt.extern_elementwise"(%x) <{libname = "", libpath = "", pure = true, symbol = "__nv_tanhf"}> : (f32) -> f32
    %0 = "tt.elementwise_inline_asm"(%x_0) <{asm_string = "mov.b32 $0, $1;", constraints = "=r,r", packed_element = 1 : i32, pure = true}> : (f32) -> f32
    "tt.store"(%X, %0) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (!tt.ptr<f32>, f32) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<i8>, !tt.ptr<f32>) -> (), sym_name = "scaled", sym_visibility = "public"}> ({
  ^bb0(%B: !tt.ptr<i8>, %X: !tt.ptr<f32>):
    %0 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<32x32xf32>}> : () -> tensor<32x32xf32>
    %1 = "arith.constant"() <{value = dense<32> : tensor<32x1xi32>}> : () -> tensor<32x1xi32>
    %rows = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32>
    %rows_0 = "tt.expand_dims"(%rows) <{axis = 1 : i32}> : (tensor<32xi32>) -> tensor<32x1xi32>
    %2 = "arith.muli"(%rows_0, %1) <{overflowFlags = #arith.overflow<none>}> : (tensor<32x1xi32>, tensor<32x1xi32>) -> tensor<32x1xi32>
    %3 = "tt.splat"(%B) : (!tt.ptr<i8>) -> tensor<32x1x!tt.ptr<i8>>
    %4 = "tt.addptr"(%3, %2) : (tensor<32x1x!tt.ptr<i8>>, tensor<32x1xi32>) -> tensor<32x1x!tt.ptr<i8>>
    %5 = "tt.expand_dims"(%rows) <{axis = 0 : i32}> : (tensor<32xi32>) -> tensor<1x32xi32>
    %6 = "tt.broadcast"(%4) : (tensor<32x1x!tt.ptr<i8>>) -> tensor<32x32x!tt.ptr<i8>>
    %7 = "tt.broadcast"(%5) : (tensor<1x32xi32>) -> tensor<32x32xi32>
    %8 = "tt.addptr"(%6, %7) : (tensor<32x32x!tt.ptr<i8>>, tensor<32x32xi32>) -> tensor<32x32x!tt.ptr<i8>>
    %9 = "tt.load"(%8) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x32x!tt.ptr<i8>>) -> tensor<32x32xi8>
    %10 = "tt.addptr"(%3, %rows_0) : (tensor<32x1x!tt.ptr<i8>>, tensor<32x1xi32>) -> tensor<32x1x!tt.ptr<i8>>
    %11 = "tt.load"(%10) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x1x!tt.ptr<i8>>) -> tensor<32x1xi8>
    %12 = "tt.splat"(%X) : (!tt.ptr<f32>) -> tensor<32x1x!tt.ptr<f32>>
    %13 = "tt.addptr"(%12, %2) : (tensor<32x1x!tt.ptr<f32>>, tensor<32x1xi32>) -> tensor<32x1x!tt.ptr<f32>>
    %14 = "tt.broadcast"(%13) : (tensor<32x1x!tt.ptr<f32>>) -> tensor<32x32x!tt.ptr<f32>>
    %15 = "tt.addptr"(%14, %7) : (tensor<32x32x!tt.ptr<f32>>, tensor<32x32xi32>) -> tensor<32x32x!tt.ptr<f32>>
    %16 = "tt.bitcast"(%9) : (tensor<32x32xi8>) -> tensor<32x32xf8E5M2>
    %17 = "tt.dot_scaled"(%16, %16, %0, %11) <{a_elem_type = 1 : i32, b_elem_type = 1 : i32, fastMath = false, lhs_k_pack = true, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0>, rhs_k_pack = true}> : (tensor<32x32xf8E5M2>, tensor<32x32xf8E5M2>, tensor<32x32xf32>, tensor<32x1xi8>) -> tensor<32x32xf32>
    "tt.store"(%15, %17) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x32x!tt.ptr<f32>>, tensor<32x32xf32>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f16>, i32) -> (), sym_name = "descriptor", sym_visibility = "public"}> ({
  ^bb0(%H: !tt.ptr<f16>, %n: i32):
    %0 = "arith.constant"() <{value = 32 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %descriptor = "arith.constant"() <{value = 64 : i32}> : () -> i32
    %descriptor_0 = "arith.constant"() <{value = 64 : i64}> : () -> i64
    %descriptor_1 = "arith.constant"() <{value = 1 : i64}> : () -> i64
    %descriptor_2 = "tt.make_tensor_descriptor"(%H, %n, %descriptor, %descriptor_0, %descriptor_1) <{padding = 1 : i32}> : (!tt.ptr<f16>, i32, i32, i64, i64) -> !tt.tensordesc<tensor<32x32xf16>>
    %2 = "tt.descriptor_load"(%descriptor_2, %1, %1) <{cache = 1 : i32, evict = 1 : i32}> : (!tt.tensordesc<tensor<32x32xf16>>, i32, i32) -> tensor<32x32xf16>
    "tt.descriptor_store"(%descriptor_2, %2, %0, %1) : (!tt.tensordesc<tensor<32x32xf16>>, tensor<32x32xf16>, i32, i32) -> ()
    %3 = "tt.descriptor_load"(%descriptor_2, %1, %1) <{cache = 1 : i32, evict = 1 : i32}> : (!tt.tensordesc<tensor<32x32xf16>>, i32, i32) -> tensor<32x32xf16>
    "tt.descriptor_reduce"(%descriptor_2, %3, %1, %0) <{kind = 1 : i32}> : (!tt.tensordesc<tensor<32x32xf16>>, tensor<32x32xf16>, i32, i32) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f16>, i32) -> (), sym_name = "rows_by_descriptor", sym_visibility = "public"}> ({
  ^bb0(%H: !tt.ptr<f16>, %n: i32):
    %0 = "arith.constant"() <{value = 32 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %descriptor = "arith.constant"() <{value = 64 : i32}> : () -> i32
    %descriptor_0 = "arith.constant"() <{value = 64 : i64}> : () -> i64
    %descriptor_1 = "arith.constant"() <{value = 1 : i64}> : () -> i64
    %descriptor_2 = "tt.make_tensor_descriptor"(%H, %n, %descriptor, %descriptor_0, %descriptor_1) <{padding = 1 : i32}> : (!tt.ptr<f16>, i32, i32, i64, i64) -> !tt.tensordesc<tensor<1x32xf16>>
    %2 = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32>
    %3 = "tt.descriptor_gather"(%descriptor_2, %2, %1) : (!tt.tensordesc<tensor<1x32xf16>>, tensor<32xi32>, i32) -> tensor<32x32xf16>
    "tt.descriptor_scatter"(%descriptor_2, %2, %0, %3) : (!tt.tensordesc<tensor<1x32xf16>>, tensor<32xi32>, i32, tensor<32x32xf16>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
