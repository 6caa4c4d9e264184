// --to-triton=experimental-descriptors
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>, !tt.ptr<f32>, !tt.ptr<i32>, i32) -> (), sym_name = "elementwise", sym_visibility = "public"}> ({
  ^bb0(%arg0: !tt.ptr<f32>, %arg1: !tt.ptr<f32>, %arg2: !tt.ptr<i32>, %arg3: i32):
    %0 = "arith.constant"() <{value = dense<4> : tensor<32xi64>}> : () -> tensor<32xi64>
    %1 = "arith.constant"() <{value = dense<2.000000e+00> : tensor<32xf32>}> : () -> tensor<32xf32>
    %2 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<32xf32>}> : () -> tensor<32xf32>
    %3 = "arith.constant"() <{value = dense<1.000000e+00> : tensor<32xf32>}> : () -> tensor<32xf32>
    %4 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %5 = "tt.get_program_id"() <{axis = 0 : i32}> : () -> i32
    %6 = "tt.get_num_programs"() <{axis = 1 : i32}> : () -> i32
    %7 = "arith.muli"(%5, %6) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    %8 = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32>
    %9 = "tt.splat"(%7) : (i32) -> tensor<32xi32>
    %10 = "arith.addi"(%9, %8) <{overflowFlags = #arith.overflow<none>}> : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi32>
    %11 = "arith.cmpi"(%arg3, %4) <{predicate = 4 : i64}> : (i32, i32) -> i1
    "llvm.intr.assume"(%11) <{op_bundle_sizes = array<i32>}> : (i1) -> ()
    %12 = "tt.splat"(%arg1) : (!tt.ptr<f32>) -> tensor<32x!tt.ptr<f32>>
    %13 = "tt.addptr"(%12, %10) : (tensor<32x!tt.ptr<f32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<f32>>
    %14 = "tt.splat"(%arg3) : (i32) -> tensor<32xi32>
    %15 = "arith.cmpi"(%10, %14) <{predicate = 2 : i64}> : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi1>
    %16 = "tt.load"(%13, %15, %3) <{boundaryCheck = array<i32>, cache = 3 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 1, 1>}> : (tensor<32x!tt.ptr<f32>>, tensor<32xi1>, tensor<32xf32>) -> tensor<32xf32>
    %17 = "tt.splat"(%arg0) : (!tt.ptr<f32>) -> tensor<32x!tt.ptr<f32>>
    %18 = "tt.addptr"(%17, %10) : (tensor<32x!tt.ptr<f32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<f32>>
    %19 = "tt.load"(%18) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 3 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x!tt.ptr<f32>>) -> tensor<32xf32>
    %20 = "arith.addf"(%16, %19) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %21 = "tt.precise_sqrt"(%20) : (tensor<32xf32>) -> tensor<32xf32>
    %22 = "tt.precise_divf"(%21, %20) : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %23 = "tt.clampf"(%22, %2, %1) <{propagateNan = 0 : i32}> : (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %24 = "tt.fp_to_fp"(%20) <{rounding = 1 : i32}> : (tensor<32xf32>) -> tensor<32xf8E5M2>
    %25 = "tt.fp_to_fp"(%24) : (tensor<32xf8E5M2>) -> tensor<32xf32>
    %26 = "math.exp"(%25) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>) -> tensor<32xf32>
    %27 = "arith.addf"(%23, %26) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %28 = "tt.ptr_to_int"(%18) : (tensor<32x!tt.ptr<f32>>) -> tensor<32xi64>
    %29 = "arith.addi"(%28, %0) <{overflowFlags = #arith.overflow<none>}> : (tensor<32xi64>, tensor<32xi64>) -> tensor<32xi64>
    %30 = "tt.int_to_ptr"(%29) : (tensor<32xi64>) -> tensor<32x!tt.ptr<f32>>
    "gpu.barrier"() : () -> ()
    "tt.store"(%30, %27) <{boundaryCheck = array<i32>, cache = 5 : i32, evict = 1 : i32}> : (tensor<32x!tt.ptr<f32>>, tensor<32xf32>) -> ()
    %31 = "tt.splat"(%arg2) : (!tt.ptr<i32>) -> tensor<32x!tt.ptr<i32>>
    %32 = "tt.addptr"(%31, %10) : (tensor<32x!tt.ptr<i32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<i32>>
    %33 = "tt.bitcast"(%27) : (tensor<32xf32>) -> tensor<32xi32>
    %34 = "tt.mulhiui"(%33, %10) : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi32>
    "tt.store"(%32, %34) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x!tt.ptr<i32>>, tensor<32xi32>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>, !tt.ptr<i32>) -> (), sym_name = "shapes", sym_visibility = "public"}> ({
  ^bb0(%arg0: !tt.ptr<f32>, %arg1: !tt.ptr<i32>):
    %0 = "arith.constant"() <{value = 32 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = dense<31> : tensor<32xi32>}> : () -> tensor<32xi32>
    %2 = "arith.constant"() <{value = dense<1.000000e+00> : tensor<32xf32>}> : () -> tensor<32xf32>
    %3 = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32>
    %4 = "tt.splat"(%arg0) : (!tt.ptr<f32>) -> tensor<32x!tt.ptr<f32>>
    %5 = "tt.addptr"(%4, %3) : (tensor<32x!tt.ptr<f32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<f32>>
    %6 = "tt.load"(%5) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x!tt.ptr<f32>>) -> tensor<32xf32>
    %7 = "arith.addf"(%6, %2) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %8 = "tt.join"(%6, %7) : (tensor<32xf32>, tensor<32xf32>) -> tensor<32x2xf32>
    %9 = "tt.reshape"(%8) : (tensor<32x2xf32>) -> tensor<2x32xf32>
    %10 = "tt.trans"(%9) <{order = array<i32: 1, 0>}> : (tensor<2x32xf32>) -> tensor<32x2xf32>
    %11:2 = "tt.split"(%10) : (tensor<32x2xf32>) -> (tensor<32xf32>, tensor<32xf32>)
    %12 = "arith.subi"(%1, %3) <{overflowFlags = #arith.overflow<none>}> : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi32>
    %13 = "tt.gather"(%11#0, %12) <{axis = 0 : i32}> : (tensor<32xf32>, tensor<32xi32>) -> tensor<32xf32>
    %14 = "tt.scan"(%11#1) <{axis = 0 : i32, reverse = false}> ({
    ^bb0(%arg4: f32, %arg5: f32):
      %33 = "arith.addf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "tt.scan.return"(%33) : (f32) -> ()
    }) : (tensor<32xf32>) -> tensor<32xf32>
    %15 = "arith.addf"(%13, %14) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    %16 = "tt.expand_dims"(%11#0) <{axis = 1 : i32}> : (tensor<32xf32>) -> tensor<32x1xf32>
    %17 = "tt.expand_dims"(%11#1) <{axis = 0 : i32}> : (tensor<32xf32>) -> tensor<1x32xf32>
    %18 = "tt.broadcast"(%16) : (tensor<32x1xf32>) -> tensor<32x32xf32>
    %19 = "tt.broadcast"(%17) : (tensor<1x32xf32>) -> tensor<32x32xf32>
    %20 = "arith.mulf"(%18, %19) <{fastmath = #arith.fastmath<none>}> : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
    %21 = "tt.reduce"(%20) <{axis = 1 : i32}> ({
    ^bb0(%arg2: f32, %arg3: f32):
      %32 = "arith.addf"(%arg2, %arg3) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "tt.reduce.return"(%32) : (f32) -> ()
    }) : (tensor<32x32xf32>) -> tensor<32xf32>
    %22 = "arith.addf"(%15, %21) <{fastmath = #arith.fastmath<none>}> : (tensor<32xf32>, tensor<32xf32>) -> tensor<32xf32>
    "tt.store"(%5, %22) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x!tt.ptr<f32>>, tensor<32xf32>) -> ()
    %23 = "tt.addptr"(%arg0, %0) : (!tt.ptr<f32>, i32) -> !tt.ptr<f32>
    %24 = "tt.make_range"() <{end = 64 : i32, start = 0 : i32}> : () -> tensor<64xi32>
    %25 = "tt.splat"(%23) : (!tt.ptr<f32>) -> tensor<64x!tt.ptr<f32>>
    %26 = "tt.addptr"(%25, %24) : (tensor<64x!tt.ptr<f32>>, tensor<64xi32>) -> tensor<64x!tt.ptr<f32>>
    %27 = "tt.cat"(%11#0, %11#1) : (tensor<32xf32>, tensor<32xf32>) -> tensor<64xf32>
    "tt.store"(%26, %27) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<64x!tt.ptr<f32>>, tensor<64xf32>) -> ()
    %28 = "tt.splat"(%arg1) : (!tt.ptr<i32>) -> tensor<32x!tt.ptr<i32>>
    %29 = "tt.addptr"(%28, %3) : (tensor<32x!tt.ptr<i32>>, tensor<32xi32>) -> tensor<32x!tt.ptr<i32>>
    %30 = "tt.load"(%29) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x!tt.ptr<i32>>) -> tensor<32xi32>
    %31 = "tt.histogram"(%30) : (tensor<32xi32>) -> tensor<32xi32>
    "tt.store"(%29, %31) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x!tt.ptr<i32>>, tensor<32xi32>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<i32>, i32) -> (), sym_name = "control", sym_visibility = "public"}> ({
  ^bb0(%arg2: !tt.ptr<i32>, %arg3: i32):
    %4 = "arith.constant"() <{value = 2 : i32}> : () -> i32
    %5 = "arith.constant"() <{value = 3 : i32}> : () -> i32
    %6 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %7 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %8 = "scf.while"(%arg3) ({
    ^bb0(%arg7: i32):
      %17 = "tt.atomic_cas"(%arg2, %7, %6) <{scope = 1 : i32, sem = 4 : i32}> : (!tt.ptr<i32>, i32, i32) -> i32
      %18 = "arith.cmpi"(%17, %7) <{predicate = 1 : i64}> : (i32, i32) -> i1
      "scf.condition"(%18, %arg7) : (i1, i32) -> ()
    }, {
    ^bb0(%arg6: i32):
      %16 = "arith.addi"(%arg6, %6) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "scf.yield"(%16) : (i32) -> ()
    }) : (i32) -> i32
    %9 = "scf.for"(%7, %8, %4, %8) ({
    ^bb0(%arg4: i32, %arg5: i32):
      %11 = "arith.subi"(%8, %arg4) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %12 = "arith.remsi"(%11, %5) : (i32, i32) -> i32
      %13 = "arith.cmpi"(%12, %7) <{predicate = 1 : i64}> : (i32, i32) -> i1
      %14 = "scf.if"(%13) ({
        %15 = "tt.call"(%arg2, %11) <{callee = @callee__Pi32_i32__}> : (!tt.ptr<i32>, i32) -> i32
        "scf.yield"(%15) : (i32) -> ()
      }, {
        "scf.yield"(%arg5) : (i32) -> ()
      }) : (i1) -> i32
      "scf.yield"(%14) : (i32) -> ()
    }) {tt.num_stages = 2 : i32} : (i32, i32, i32, i32) -> i32
    "tt.print"(%9) <{hex = false, isSigned = array<i32: 1>, prefix = " \22opaque.x\22( #blocked\0A^bb1: e: "}> : (i32) -> ()
    %10 = "arith.cmpi"(%9, %7) <{predicate = 4 : i64}> : (i32, i32) -> i1
    "tt.assert"(%10) <{message = "!tt.ptr<f32> // no comment"}> : (i1) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
  "tt.func"() <{function_type = (!tt.ptr<i32>, i32) -> i32, sym_name = "callee__Pi32_i32__", sym_visibility = "private"}> ({
  ^bb0(%arg0: !tt.ptr<i32>, %arg1: i32):
    %0 = "arith.constant"() <{value = true}> : () -> i1
    %1 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %2 = "arith.cmpi"(%arg1, %1) <{predicate = 2 : i64}> : (i32, i32) -> i1
    "cf.cond_br"(%2)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
  ^bb1:  // pred: ^bb0
    "tt.return"(%1) : (i32) -> ()
  ^bb2:  // pred: ^bb0
    %3 = "tt.atomic_rmw"(%arg0, %arg1, %0) <{atomic_rmw_op = 4 : i32, scope = 1 : i32, sem = 4 : i32}> : (!tt.ptr<i32>, i32, i1) -> i32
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
  ^bb0(%arg0: !tt.ptr<f16>, %arg1: !tt.ptr<f32>, %arg2: i32):
    %0 = "arith.constant"() <{value = dense<32> : tensor<32x1xi32, #blocked>}> : () -> tensor<32x1xi32, #blocked>
    %1 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %3 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<32x32xf32, #mma>}> : () -> tensor<32x32xf32, #mma>
    %4 = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %5 = "tt.expand_dims"(%4) <{axis = 1 : i32}> : (tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>) -> tensor<32x1xi32, #blocked>
    %6 = "arith.muli"(%5, %0) <{overflowFlags = #arith.overflow<none>}> : (tensor<32x1xi32, #blocked>, tensor<32x1xi32, #blocked>) -> tensor<32x1xi32, #blocked>
    %7 = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %8 = "tt.expand_dims"(%7) <{axis = 0 : i32}> : (tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked}>>) -> tensor<1x32xi32, #blocked>
    %9 = "tt.broadcast"(%6) : (tensor<32x1xi32, #blocked>) -> tensor<32x32xi32, #blocked>
    %10 = "tt.broadcast"(%8) : (tensor<1x32xi32, #blocked>) -> tensor<32x32xi32, #blocked>
    %11 = "arith.addi"(%9, %10) <{overflowFlags = #arith.overflow<none>}> : (tensor<32x32xi32, #blocked>, tensor<32x32xi32, #blocked>) -> tensor<32x32xi32, #blocked>
    %12 = "tt.splat"(%arg0) : (!tt.ptr<f16>) -> tensor<32x32x!tt.ptr<f16>, #blocked>
    %13 = "tt.addptr"(%12, %11) : (tensor<32x32x!tt.ptr<f16>, #blocked>, tensor<32x32xi32, #blocked>) -> tensor<32x32x!tt.ptr<f16>, #blocked>
    %14 = "scf.for"(%1, %arg2, %2, %3) ({
    ^bb0(%arg3: i32, %arg4: tensor<32x32xf32, #mma>):
      %18 = "tt.addptr"(%arg0, %arg3) : (!tt.ptr<f16>, i32) -> !tt.ptr<f16>
      %19 = "tt.splat"(%18) : (!tt.ptr<f16>) -> tensor<32x32x!tt.ptr<f16>, #blocked>
      %20 = "tt.addptr"(%19, %11) : (tensor<32x32x!tt.ptr<f16>, #blocked>, tensor<32x32xi32, #blocked>) -> tensor<32x32x!tt.ptr<f16>, #blocked>
      %21 = "tt.load"(%20) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x32x!tt.ptr<f16>, #blocked>) -> tensor<32x32xf16, #blocked>
      %22 = "ttg.local_alloc"(%21) : (tensor<32x32xf16, #blocked>) -> !ttg.memdesc<32x32xf16, #shared, #smem>
      %23 = "tt.load"(%13) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x32x!tt.ptr<f16>, #blocked>) -> tensor<32x32xf16, #blocked>
      %24 = "ttg.local_alloc"(%23) : (tensor<32x32xf16, #blocked>) -> !ttg.memdesc<32x32xf16, #shared, #smem>
      %25 = "ttg.local_load"(%22) : (!ttg.memdesc<32x32xf16, #shared, #smem>) -> tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
      %26 = "ttg.local_load"(%24) : (!ttg.memdesc<32x32xf16, #shared, #smem>) -> tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
      %27 = "tt.dot"(%25, %26, %arg4) <{inputPrecision = 0 : i32, maxNumImpreciseAcc = 0 : i32}> : (tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>, tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>, tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #mma>
      "scf.yield"(%27) : (tensor<32x32xf32, #mma>) -> ()
    }) : (i32, i32, i32, tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #mma>
    %15 = "tt.splat"(%arg1) : (!tt.ptr<f32>) -> tensor<32x32x!tt.ptr<f32>, #blocked>
    %16 = "tt.addptr"(%15, %11) : (tensor<32x32x!tt.ptr<f32>, #blocked>, tensor<32x32xi32, #blocked>) -> tensor<32x32x!tt.ptr<f32>, #blocked>
    %17 = "ttg.convert_layout"(%14) : (tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #blocked>
    "tt.store"(%16, %17) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x32x!tt.ptr<f32>, #blocked>, tensor<32x32xf32, #blocked>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>, i32) -> (), sym_name = "block_pointer", sym_visibility = "public"}> ({
  ^bb0(%arg0: !tt.ptr<f32>, %arg1: i32):
    %0 = "arith.extsi"(%arg1) : (i32) -> i64
    %1 = "arith.constant"() <{value = 1 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %3 = "tt.make_tensor_ptr"(%arg0, %0, %1, %2) <{order = array<i32: 0>}> : (!tt.ptr<f32>, i64, i64, i32) -> !tt.ptr<tensor<32xf32>>
    %4 = "arith.constant"() <{value = 32 : i32}> : () -> i32
    %5 = "tt.advance"(%3, %4) : (!tt.ptr<tensor<32xf32>>, i32) -> !tt.ptr<tensor<32xf32>>
    %6 = "tt.load"(%3) <{boundaryCheck = array<i32: 0>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>, padding = 2 : i32}> : (!tt.ptr<tensor<32xf32>>) -> tensor<32xf32>
    "tt.store"(%5, %6) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (!tt.ptr<tensor<32xf32>>, tensor<32xf32>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f32>) -> (), sym_name = "nvidia_only", sym_visibility = "public"}> ({
  ^bb0(%arg0: !tt.ptr<f32>):
    %0 = "tt.load"(%arg0) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<f32>) -> f32
    %1 = "tt.extern_elementwise"(%0) <{libname = "", libpath = "", pure = true, symbol = "__nv_tanhf"}> : (f32) -> f32
    %2 = "tt.elementwise_inline_asm"(%1) <{asm_string = "mov.b32 $0, $1;", constraints = "=r,r", packed_element = 1 : i32, pure = true}> : (f32) -> f32
    "tt.store"(%arg0, %2) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (!tt.ptr<f32>, f32) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<i8>, !tt.ptr<f32>) -> (), sym_name = "scaled", sym_visibility = "public"}> ({
  ^bb0(%arg0: !tt.ptr<i8>, %arg1: !tt.ptr<f32>):
    %0 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<32x32xf32>}> : () -> tensor<32x32xf32>
    %1 = "arith.constant"() <{value = dense<32> : tensor<32x1xi32>}> : () -> tensor<32x1xi32>
    %2 = "tt.make_range"() <{end = 32 : i32, start = 0 : i32}> : () -> tensor<32xi32>
    %3 = "tt.expand_dims"(%2) <{axis = 1 : i32}> : (tensor<32xi32>) -> tensor<32x1xi32>
    %4 = "arith.muli"(%3, %1) <{overflowFlags = #arith.overflow<none>}> : (tensor<32x1xi32>, tensor<32x1xi32>) -> tensor<32x1xi32>
    %5 = "tt.splat"(%arg0) : (!tt.ptr<i8>) -> tensor<32x1x!tt.ptr<i8>>
    %6 = "tt.addptr"(%5, %4) : (tensor<32x1x!tt.ptr<i8>>, tensor<32x1xi32>) -> tensor<32x1x!tt.ptr<i8>>
    %7 = "tt.expand_dims"(%2) <{axis = 0 : i32}> : (tensor<32xi32>) -> tensor<1x32xi32>
    %8 = "tt.broadcast"(%6) : (tensor<32x1x!tt.ptr<i8>>) -> tensor<32x32x!tt.ptr<i8>>
    %9 = "tt.broadcast"(%7) : (tensor<1x32xi32>) -> tensor<32x32xi32>
    %10 = "tt.addptr"(%8, %9) : (tensor<32x32x!tt.ptr<i8>>, tensor<32x32xi32>) -> tensor<32x32x!tt.ptr<i8>>
    %11 = "tt.load"(%10) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x32x!tt.ptr<i8>>) -> tensor<32x32xi8>
    %12 = "tt.addptr"(%5, %3) : (tensor<32x1x!tt.ptr<i8>>, tensor<32x1xi32>) -> tensor<32x1x!tt.ptr<i8>>
    %13 = "tt.load"(%12) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32, isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x1x!tt.ptr<i8>>) -> tensor<32x1xi8>
    %14 = "tt.splat"(%arg1) : (!tt.ptr<f32>) -> tensor<32x1x!tt.ptr<f32>>
    %15 = "tt.addptr"(%14, %4) : (tensor<32x1x!tt.ptr<f32>>, tensor<32x1xi32>) -> tensor<32x1x!tt.ptr<f32>>
    %16 = "tt.broadcast"(%15) : (tensor<32x1x!tt.ptr<f32>>) -> tensor<32x32x!tt.ptr<f32>>
    %17 = "tt.addptr"(%16, %9) : (tensor<32x32x!tt.ptr<f32>>, tensor<32x32xi32>) -> tensor<32x32x!tt.ptr<f32>>
    %18 = "tt.bitcast"(%11) : (tensor<32x32xi8>) -> tensor<32x32xf8E5M2>
    %19 = "tt.dot_scaled"(%18, %18, %0, %13) <{a_elem_type = 1 : i32, b_elem_type = 1 : i32, fastMath = false, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0>}> : (tensor<32x32xf8E5M2>, tensor<32x32xf8E5M2>, tensor<32x32xf32>, tensor<32x1xi8>) -> tensor<32x32xf32>
    "tt.store"(%17, %19) <{boundaryCheck = array<i32>, cache = 1 : i32, evict = 1 : i32}> : (tensor<32x32x!tt.ptr<f32>>, tensor<32x32xf32>) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<f16>, i32) -> (), sym_name = "old_descriptor", sym_visibility = "public"}> ({
  ^bb0(%arg0: !tt.ptr<f16>, %arg1: i32):
    %0 = "arith.constant"() <{value = 32 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 64 : i32}> : () -> i32
    %3 = "arith.constant"() <{value = 64 : i64}> : () -> i64
    %4 = "arith.constant"() <{value = 1 : i64}> : () -> i64
    %5 = "tt.make_tensor_descriptor"(%arg0, %arg1, %2, %3, %4) : (!tt.ptr<f16>, i32, i32, i64, i64) -> !tt.tensordesc<tensor<32x32xf16>>
    %6 = "tt.experimental_descriptor_load"(%5, %1, %1) <{cache = 1 : i32, evict = 1 : i32}> : (!tt.tensordesc<tensor<32x32xf16>>, i32, i32) -> tensor<32x32xf16>
    "tt.experimental_descriptor_store"(%5, %6, %0, %1) : (!tt.tensordesc<tensor<32x32xf16>>, tensor<32x32xf16>, i32, i32) -> ()
    "tt.return"() : () -> ()
  }) {noinline = false} : () -> ()
}) : () -> ()
