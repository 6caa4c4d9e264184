// RUN: graft-opt --load=%errata --pass='errata{ids=dropped-loop-variable}' %s 2>&1 | FileCheck %s

// CHECK-LABEL: @bound_only
// CHECK: tt.int_to_ptr
tt.func @bound_only(%p: !tt.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n iter_args(%end = %n) -> i32 : i32 {
    scf.for %j = %n to %end step %n : i32 {
      tt.store %p, %j : !tt.ptr<i32>
    }
    %next = arith.addi %end, %n : i32
    scf.yield %next : i32
  }
  tt.return
}

// CHECK-LABEL: @also_stored
// CHECK-NOT: tt.int_to_ptr
tt.func @also_stored(%p: !tt.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n iter_args(%end = %n) -> i32 : i32 {
    scf.for %j = %n to %end step %n : i32 {
      tt.store %p, %end : !tt.ptr<i32>
    }
    %next = arith.addi %end, %n : i32
    scf.yield %next : i32
  }
  tt.return
}
