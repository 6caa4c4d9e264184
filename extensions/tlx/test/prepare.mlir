// RUN: graft-opt --load=%tlx --pass=tlx-prepare %s --split-input-file | FileCheck %s

// A worker has its own constants and blocks, and takes only scalars. Budgets are shared out.
// CHECK-LABEL: @tasks
// CHECK: tlx.tasks {
// CHECK-NEXT: tlx.task attributes {is_default = true, registers = 40 : i64, replica = 0 : i64, warps = 4
// CHECK: tlx.task attributes {is_default = false, registers = 232
// CHECK-DAG: %[[RANGE:.*]] = tt.make_range
// CHECK-DAG: %[[ID:.*]] = arith.constant 1 : i32
// CHECK: tlx.store %{{.*}}, %[[RANGE]]
// CHECK-NEXT: tlx.barrier_wait %{{.*}}, %[[ID]], %arg0
tt.func @tasks(%pred: i1) {
  %buffer = tlx.alloc {view = !tlx.view<i32, [64] of [64]>, count = 1} : () -> i32
  %barrier = tlx.alloc_barriers {count = 1, arrivals = 1, per_warp = false} : () -> i32
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  tlx.tasks {
    tlx.task attributes {is_default = false, warps = 8, registers = 232, replica = 1} {
      %id = tlx.replica_id : () -> i32
      tlx.store %buffer, %range {view = !tlx.view<i32, [64] of [64]>} : (i32, tensor<64xi32>) -> ()
      tlx.barrier_wait %barrier, %id, %pred : (i32, i32, i1) -> ()
      tlx.yield %id : i32
    }
    tlx.yield
  }
  tt.return
}

// -----

// An allocation grows for what reuses it. A result that another's wait covers gets a wait too.
// CHECK-LABEL: @dots
// CHECK: tlx.alloc {count = 1536
// CHECK: %[[FIRST:.*]] = tlx.dot
// CHECK: tlx.dot_wait {{.*}}pending = 0
// CHECK-NEXT: %[[DONE:.*]] = tlx.dot_wait %[[FIRST]] {pending = 7
// CHECK-NEXT: tt.store %arg0, %[[DONE]]
!tile = !tlx.view<f16, [64, 64] of [64, 64]>
!sum = tensor<64x64xf32>
tt.func @dots(%out: tensor<64x64x!tt.ptr<f32>>, %acc: !sum, %i: i32, %use: i1) {
  %memory = tlx.alloc {view = !tlx.view<i8, [16] of [16]>, count = 1} : () -> i32
  %a = tlx.index %memory, %i {stride = 8192, count = 3} : (i32, i32) -> i32
  %first = tlx.dot %a, %a, %acc, %use {a_view = !tile, b_view = !tile} : (i32, i32, !sum, i1) -> !sum
  %other = tlx.dot_wait %acc {pending = 0} : (!sum) -> !sum
  tt.store %out, %first : tensor<64x64x!tt.ptr<f32>>
  tt.return
}

// -----

// A select passes a descriptor on, so the first is used after 19 more have been made.
// CHECK-LABEL: @rings
// CHECK: %[[MADE:.*]] = "tt.make_tensor_descriptor"
// CHECK-NEXT: tlx.descriptor_slot %[[MADE]] {count = 32 : i64}
tt.func @rings(%base: !tt.ptr<f32>, %first: !tt.tensordesc<tensor<8xf32>>, %keeps: i1) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %trips = arith.constant 20 : i32
  %stride = arith.constant 1 : i64
  %last = scf.for %k = %zero to %trips step %one iter_args(%kept = %first)
      -> !tt.tensordesc<tensor<8xf32>> : i32 {
    %made = "tt.make_tensor_descriptor"(%base, %k, %stride)
        : (!tt.ptr<f32>, i32, i64) -> !tt.tensordesc<tensor<8xf32>>
    %next = arith.select %keeps, %kept, %made : !tt.tensordesc<tensor<8xf32>>
    scf.yield %next : !tt.tensordesc<tensor<8xf32>>
  }
  tlx.descriptor_prefetch %last, %keeps, %zero {eviction = ""}
      : (!tt.tensordesc<tensor<8xf32>>, i1, i32) -> ()
  tt.return
}
