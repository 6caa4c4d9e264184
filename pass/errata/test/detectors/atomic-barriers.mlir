// RUN: graft-opt --load=%errata --pass='errata{ids=atomic-barriers}' --pass='errata{ids=atomic-barriers ttgir}' %s 2>&1 | FileCheck %s

// CHECK-LABEL: @lock
// CHECK: tt.load
// CHECK-NEXT: tt.barrier
// CHECK-NEXT: tt.atomic_rmw exch, acq_rel
// CHECK-NEXT: tt.barrier
tt.func public @lock(%p: !tt.ptr<i32>, %n: i32) {
  %x = tt.load %p : !tt.ptr<i32>
  %old = tt.atomic_rmw exch, acq_rel, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  %y = tt.load %p {isVolatile = true} : !tt.ptr<i32>
  tt.return
}

// CHECK-LABEL: @store_of_the_trip_before
// CHECK: tt.barrier
// CHECK-NEXT: tt.atomic_rmw add, release
// CHECK-NEXT: tt.store
tt.func public @store_of_the_trip_before(%p: !tt.ptr<i32>, %n: i32, %q: tensor<8x!tt.ptr<f32>>, %x: tensor<8xf32>) {
  scf.for %i = %n to %n step %n : i32 {
    %old = tt.atomic_rmw add, release, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
    tt.store %q, %x : tensor<8x!tt.ptr<f32>>
  }
  tt.return
}

// CHECK-LABEL: @orders_nothing
// CHECK-NOT: tt.barrier
tt.func public @orders_nothing(%p: !tt.ptr<i32>, %n: i32, %q: tensor<8x!tt.ptr<f32>>, %x: tensor<8xf32>) {
  tt.store %q, %x : tensor<8x!tt.ptr<f32>>
  %old = tt.atomic_rmw add, relaxed, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  %sums = tt.atomic_rmw fadd, acq_rel, gpu, %q, %x : (tensor<8x!tt.ptr<f32>>, tensor<8xf32>) -> tensor<8xf32>
  tt.return
}
