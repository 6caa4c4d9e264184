// RUN: graft-opt --load=%errata --pass='errata{ids=amd-float-cas}' %s 2>&1 | FileCheck %s

// CHECK: tt.atomic_cas {{.*}} (!tt.ptr<i32>, i32, i32) -> i32
// CHECK-NEXT: tt.bitcast {{.*}} i32 -> f32
tt.func @swaps(%p: !tt.ptr<f32>, %x: f32) -> f32 {
  %old = tt.atomic_cas acq_rel, gpu, %p, %x, %x : (!tt.ptr<f32>, f32, f32) -> f32
  tt.return %old : f32
}
