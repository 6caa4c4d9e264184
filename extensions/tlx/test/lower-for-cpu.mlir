// RUN: graft-opt --load=%tlx --pass='tlx-lower-for-cpu{warps=8 cluster=2,1,1}' %s --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not='{{ |!}}tlx.'

// Each allocation is aligned for its swizzle, and the first call has the total.
// CHECK-LABEL: @addresses
// CHECK-NEXT: {constants = array<i64: 2, 1, 1, 8, 13312>, first, function = "tlxBegin"
// CHECK: "tlxAllocBarriers"
// CHECK-NEXT: "tlxClusterBarrier"
// CHECK: %[[TILES:.*]] = arith.constant 1024
// CHECK-NEXT: (%[[TILES]]) {constants = array<i64: 3, 4096>, function = "tlxAlloc"
// CHECK: %[[TILE:.*]] = "cpu.call"(%[[TILES]], %arg0) {{.*}} "tlxIndex"
// CHECK: %[[OFFSET:.*]] = arith.constant 3072
// CHECK: %[[PART:.*]] = arith.addi %[[TILE]], %[[OFFSET]]
// CHECK: "cpu.call"(%[[PART]]) {constants = array<i64: 8, 64, 16, 128, 2>, function = "tlxLoad"{{.*}} -> tensor<8x64xf16>
// CHECK-NEXT: tt.trans
// CHECK-NEXT: "tlxEnd"
// CHECK-NEXT: tt.return
tt.func @addresses(%i: i32) {
  %barriers = tlx.alloc_barriers {count = 2, arrivals = 1, per_warp = false} : () -> i32
  %tiles = tlx.alloc {view = !tlx.view<f16, [16, 128] of [16, 128]>, count = 3} : () -> i32
  %tile = tlx.index %tiles, %i {stride = 4096, count = 3} : (i32, i32) -> i32
  %part = tlx.slice %tile {view = !tlx.view<f16, [8, 64] of [16, 128]>, offsets = array<i64: 8, 64>} : (i32) -> i32
  %block = tlx.load %part {view = !tlx.view<f16, [8, 64] of [16, 128], transposed = true>} : (i32) -> tensor<64x8xf16>
  tt.return
}

// -----

// A worker is a branch that a fork takes. Each warp of a task counts in a per-warp arrival.
// CHECK-LABEL: @tasks
// CHECK: %[[IS_WORKER:.*]] = "cpu.call"() {constants = array<i64: 0, 2, 1>, function = "tlxForkTask"
// CHECK-NEXT: scf.if %[[IS_WORKER]] {
// CHECK-NEXT:   scf.if %arg1 {
// CHECK-NEXT:     arith.constant 6
// CHECK-NEXT:     "tlxBarrierArriveRemote"
// CHECK-NEXT:   {{[}]$}}
// CHECK-NEXT:   "tlxEndTask"
// CHECK-NEXT: {{[}]$}}
// CHECK-NEXT: arith.constant 24
// CHECK-NEXT: "tlxBarrierArrive"
// CHECK-NEXT: "tlxEndTask"
tt.func @tasks(%barrier: i32, %pred: i1, %rank: i32) {
  %true = arith.constant true
  tlx.tasks {
    tlx.task attributes {is_default = true, warps = 8, registers = 0, replica = 0} {
      tlx.barrier_arrive %barrier, %true {count = 3, per_warp = true} : (i32, i1) -> ()
      tlx.yield
    }
    tlx.task attributes {is_default = false, warps = 2, registers = 0, replica = 1} {
      tlx.barrier_arrive %barrier, %pred, %rank {count = 3, per_warp = true} : (i32, i1, i32) -> ()
      tlx.yield
    }
    tlx.yield
  }
  tt.return
}

// -----

// CHECK-LABEL: @dot
// CHECK: %[[B:.*]] = "cpu.call"(%arg1) {{.*}} "tlxLoadOperand"
// CHECK-NEXT: "tlxStartDot"
// CHECK: %[[ACC:.*]] = arith.select %arg2
// CHECK: %[[SUM:.*]] = tt.dot %{{.*}}, %[[B]], %[[ACC]]
// CHECK: "tlxDotWait"
// CHECK-NEXT: "cpu.call"(%arg0, %[[SUM]]) {{.*}} "tlxStore"
tt.func @dot(%out: i32, %b: i32, %keep: i1) {
  %a = arith.constant dense<1.0> : tensor<64x16xf16>
  %acc = arith.constant dense<2.0> : tensor<64x16xf32>
  %started = tlx.dot %a, %b, %acc, %keep {b_view = !tlx.view<f16, [16, 16] of [16, 16]>}
    : (tensor<64x16xf16>, i32, tensor<64x16xf32>, i1) -> tensor<64x16xf32>
  %sum = tlx.dot_wait %started {pending = 0} : (tensor<64x16xf32>) -> tensor<64x16xf32>
  tlx.store %out, %sum {view = !tlx.view<f32, [64, 16] of [64, 16]>} : (i32, tensor<64x16xf32>) -> ()
  tt.return
}

// -----

// The constants are the view, the block's rank and shape, "signed" and "max".
// CHECK-LABEL: @stores
// CHECK: {constants = array<i64: 8, 8, 8, 8, 4, 3, 1, 8, 8, 0, 0, 0, 3>, function = "tlxDescriptorStore", {{.*}} writes = array<i64: 0>}
// CHECK: function = "tlxBulkStore", {{.*}} writes = array<i64: 0>}
tt.func @stores(%to: !tt.tensordesc<tensor<1x8x8xsi32>>, %pointer: !tt.ptr<i32>, %n: i32) {
  tlx.descriptor_store %to, %n, %n, %n, %n
    {view = !tlx.view<i32, [8, 8] of [8, 8]>, eviction = "", reduce = "max", is_signed = true}
    : (!tt.tensordesc<tensor<1x8x8xsi32>>, i32, i32, i32, i32) -> ()
  tlx.bulk_store %pointer, %n, %n {view = !tlx.view<i32, [8] of [8]>} : (!tt.ptr<i32>, i32, i32) -> ()
  tt.return
}
