// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=llir --split-input-file %s | FileCheck %s

// Nothing can observe this addition, so it may wait for the end of the launch.
// CHECK-LABEL: ModuleID = 'unobserved'
// CHECK: call void @graft_queue_updates
// CHECK-NOT: graft_apply_updates
tt.func @unobserved(%p: !tt.ptr<i32>, %x: i32) {
  %old = tt.atomic_rmw add, relaxed, gpu, %p, %x : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// -----

// CHECK-LABEL: ModuleID = 'observed'
// CHECK-NOT: graft_queue
// CHECK: call void @graft_use_stripe
// CHECK: atomicrmw add {{.*}} seq_cst
tt.func @observed(%p: !tt.ptr<i32>, %q: !tt.ptr<i32>, %x: i32) {
  %old = tt.atomic_rmw add, relaxed, gpu, %p, %x : (!tt.ptr<i32>, i32) -> i32
  tt.store %q, %old : !tt.ptr<i32>
  tt.return
}

// -----

// A whole row is queued at once, and is applied before the store that follows.
// CHECK-LABEL: ModuleID = 'row'
// CHECK: call void @graft_queue_run
// CHECK: call void @graft_apply_updates
// CHECK: store float
tt.func @row(%p: !tt.ptr<f32>, %q: !tt.ptr<f32>, %x: f32) {
  %i = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %base = tt.splat %p : !tt.ptr<f32> -> tensor<128x!tt.ptr<f32>>
  %row = tt.addptr %base, %i : tensor<128x!tt.ptr<f32>>, tensor<128xi32>
  %xs = tt.splat %x : f32 -> tensor<128xf32>
  %old = tt.atomic_rmw fadd, relaxed, gpu, %row, %xs : (tensor<128x!tt.ptr<f32>>, tensor<128xf32>) -> tensor<128xf32>
  tt.store %q, %x : !tt.ptr<f32>
  tt.return
}
