// RUN: graft-opt --load=%errata --pass='errata{ids=pipeline-extra-else}' %s 2>&1 | FileCheck %s

// CHECK: tt.num_stages = 1
tt.func @counts(%p: !tt.ptr<i32>, %flag: i1, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %row = scf.if %flag -> i32 {
      scf.yield %i : i32
    } else {
      tt.store %p, %i : !tt.ptr<i32>
      scf.yield %n : i32
    }
    %q = tt.addptr %p, %row : !tt.ptr<i32>, i32
    %x = tt.load %q : !tt.ptr<i32>
    %y = arith.addi %x, %x : i32
  } {tt.num_stages = 3 : i32}
  tt.return
}
