// RUN: graft-opt --load=%errata --pass='errata{ids=pipeline-load-past-wait}' %s 2>&1 | FileCheck %s

// CHECK-LABEL: @acquires
// CHECK: tt.num_stages = 1
tt.func @acquires(%p: !tt.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %ready = tt.atomic_rmw add, acquire, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
    %x = tt.load %p : !tt.ptr<i32>
    %sum = arith.addi %x, %ready : i32
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @waits
// CHECK: tt.num_stages = 1
tt.func @waits(%p: !tt.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    tt.grid_dependency_wait
    %x = tt.load %p : !tt.ptr<i32>
    %sum = arith.addi %x, %x : i32
  } {tt.num_stages = 3 : i32}
  tt.return
}

// An atomic whose result is not read tells the kernel nothing.
// CHECK-LABEL: @accumulates
// CHECK: tt.num_stages = 3
tt.func @accumulates(%p: !tt.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %x = tt.load %p : !tt.ptr<i32>
    %old = tt.atomic_rmw add, acq_rel, gpu, %p, %x : (!tt.ptr<i32>, i32) -> i32
  } {tt.num_stages = 3 : i32}
  tt.return
}
