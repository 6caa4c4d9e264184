// RUN: graft-opt --load=%errata --pass='errata{ids=flatten-unproven}' %s 2>&1 | FileCheck %s

// CHECK-LABEL: @loaded_bound
// CHECK-NOT: tt.flatten
tt.func @loaded_bound(%p: !tt.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %end = tt.load %p : !tt.ptr<i32>
    scf.for %j = %n to %end step %n : i32 {
      tt.store %p, %j : !tt.ptr<i32>
    }
  } {tt.flatten}
  tt.return
}

// CHECK-LABEL: @swapped
// CHECK-NOT: tt.flatten
tt.func @swapped(%p: !tt.ptr<i32>, %n: i32, %m: i32) {
  scf.for %i = %n to %n step %n iter_args(%a = %n, %b = %m) -> (i32, i32) : i32 {
    scf.for %j = %n to %m step %n : i32 {
      tt.store %p, %a : !tt.ptr<i32>
    }
    scf.yield %b, %a : i32, i32
  } {tt.flatten}
  tt.return
}

// CHECK-LABEL: @counted
// CHECK: tt.flatten
tt.func @counted(%p: !tt.ptr<i32>, %n: i32, %m: i32) {
  scf.for %i = %n to %n step %n iter_args(%a = %n) -> i32 : i32 {
    %next = arith.addi %a, %m : i32
    scf.for %j = %n to %m step %n : i32 {
      tt.store %p, %a : !tt.ptr<i32>
    }
    scf.yield %next : i32
  } {tt.flatten}
  tt.return
}
