// RUN: graft-opt --load=%errata --pass='errata{ids=dead-access}' %s 2>&1 | FileCheck %s

// CHECK-LABEL: @never
// CHECK-NOT: tt.store
tt.func @never(%p: !tt.ptr<i32>, %n: i32) {
  %less = arith.cmpi slt, %n, %n : i32
  scf.if %less {
    tt.store %p, %n : !tt.ptr<i32>
  }
  tt.return
}

// CHECK-LABEL: @sometimes
// CHECK: tt.store
tt.func @sometimes(%p: !tt.ptr<i32>, %n: i32, %m: i32) {
  %less = arith.cmpi slt, %n, %m : i32
  scf.if %less {
    tt.store %p, %n : !tt.ptr<i32>
  }
  tt.return
}
