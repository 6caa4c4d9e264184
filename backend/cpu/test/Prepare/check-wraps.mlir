// RUN: graft-cpu --pass=cpu-check-wraps %s | FileCheck %s

// CHECK-LABEL: @rows
// CHECK: %[[STRIDE:.*]] = arith.extsi %arg1
// CHECK: "graft.check"({{.*}}, %[[STRIDE]]) {bytes = 4 : i64, index = "program_id(1)", kind = "wrap", slot = 0 : i32}
// CHECK-NEXT: tt.load
// CHECK-NOT: graft.check
tt.func @rows(%x: !tt.ptr<f32>, %stride: i32, %wide: i64) {
  %id = tt.get_program_id y : i32
  %narrow = arith.muli %id, %stride : i32
  %p = tt.addptr %x, %narrow : !tt.ptr<f32>, i32
  %v = tt.load %p : !tt.ptr<f32>
  %long = arith.extsi %id : i32 to i64
  %offset = arith.muli %long, %wide : i64
  %q = tt.addptr %x, %offset : !tt.ptr<f32>, i64
  tt.store %q, %v : !tt.ptr<f32>
  tt.return
}
