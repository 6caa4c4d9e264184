// RUN: graft-opt --load=%intensity --pass=intensity %s 2>&1 | FileCheck %s

// The loop is summed in closed form, and the kernel is left as it was.
// CHECK: model =
// CHECK-NOT: "sum"
// CHECK-SAME: "kind":"bytes_stored","loop_conditions":{{[^"]*}}"pointer":0,"weight":4
// CHECK: tt.call @tail
tt.func private @tail(%p: !tt.ptr<i32>, %i: i32, %n: i32) {
  %inside = arith.cmpi slt, %i, %n : i32
  tt.store %p, %i, %inside : !tt.ptr<i32>
  tt.return
}

tt.func public @kernel(%p: !tt.ptr<i32>, %n: i32, %m: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 3 : i32
  scf.for %i = %zero to %m step %step : i32 {
    tt.call @tail(%p, %i, %n) : (!tt.ptr<i32>, i32, i32) -> ()
  }
  tt.return
}
