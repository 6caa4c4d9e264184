// RUN: graft-cpu --pass=cpu-check-accesses --pass=cpu-simplify %s | FileCheck %s

// CHECK-LABEL: @either
// CHECK-DAG: %[[POINTER:.*]] = arith.select %arg2, %arg0, %arg1
// CHECK-DAG: %[[ORIGIN:.*]] = arith.select %arg2, %c0_i64, %c1_i64
// CHECK: "graft.access"(%[[POINTER]], %[[ORIGIN]], %true) {use = 1 : i32}
// CHECK-NEXT: tt.load %[[POINTER]]
tt.func @either(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %c: i1) -> f32 {
  %p = arith.select %c, %x, %y : !tt.ptr<f32>
  %v = tt.load %p : !tt.ptr<f32>
  tt.return %v : f32
}

// CHECK-LABEL: @swapped_in_a_loop
// CHECK: "graft.event"() {depth = 0 : i32, event = 1 : i32}
// CHECK: iter_args(%[[P:.*]] = %arg0, %[[Q:.*]] = %arg1, %[[OF_P:.*]] = %c0_i64, %[[OF_Q:.*]] = %c1_i64)
// CHECK-NEXT: "graft.event"() {depth = 0 : i32, event = 2 : i32}
// CHECK-NEXT: "graft.access"(%[[P]], %[[OF_P]], %arg5, %arg6) {use = 2 : i32}
// CHECK: scf.yield %[[Q]], %[[P]], %[[OF_Q]], %[[OF_P]]
// CHECK: "graft.event"() {depth = 0 : i32, event = 3 : i32}
tt.func @swapped_in_a_loop(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>, %from: i32, %to: i32, %step: i32, %mask: i1) {
  scf.for %i = %from to %to step %step iter_args(%p = %x, %q = %y) -> (!tt.ptr<i32>, !tt.ptr<i32>) : i32 {
    tt.store %p, %i, %mask : !tt.ptr<i32>
    scf.yield %q, %p : !tt.ptr<i32>, !tt.ptr<i32>
  }
  tt.return
}

// A loaded pointer's origin is the address itself, as an anchor.
// CHECK-LABEL: @loaded
// CHECK: %[[ADDRESS:.*]] = tt.load %arg0
// CHECK: %[[ANCHOR:.*]] = arith.addi %[[ADDRESS]], %c-1152921504606846976_i64
// CHECK: "graft.access"({{.*}}) {use = 1 : i32}
tt.func @loaded(%table: !tt.ptr<i64>) -> f32 {
  %address = tt.load %table : !tt.ptr<i64>
  %p = tt.int_to_ptr %address : i64 -> !tt.ptr<f32>
  %v = tt.load %p : !tt.ptr<f32>
  tt.return %v : f32
}

// Only an atomic whose result is used acquires.
// CHECK-LABEL: @atomics
// CHECK: "graft.access"({{.*}}) {use = 20 : i32}
// CHECK-NEXT: tt.atomic_rmw add, acq_rel
// CHECK-NEXT: "graft.access"({{.*}}) {use = 36 : i32}
// CHECK-NEXT: tt.atomic_rmw add, acquire
// CHECK-NEXT: "graft.access"({{.*}}) {use = 64 : i32}
tt.func @atomics(%p: !tt.ptr<i32>, %n: i32) -> i32 {
  %unused = tt.atomic_rmw add, acq_rel, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  %old = tt.atomic_rmw add, acquire, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  tt.return %old : i32
}
