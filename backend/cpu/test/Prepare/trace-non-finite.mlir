// RUN: graft-cpu --pass=cpu-trace-non-finite --pass=cpu-simplify %s | FileCheck %s

// CHECK-LABEL: @computed
// CHECK-SAME: kind = "log"}, {at = {{.*}}, kind = "mulf"}]
// CHECK: "graft.check"(%{{.*}}, %arg2, %{{.*}}) {fatal = 1 : i32, kind = "nan"}
// CHECK-NEXT: tt.store
tt.func @computed(%p: !tt.ptr<f32>, %x: f32, %on: i1) {
  %log = math.log %x : f32
  %product = arith.mulf %log, %x : f32
  tt.store %p, %product, %on : !tt.ptr<f32>
  tt.return
}

// CHECK-LABEL: @copied
// CHECK-NOT: graft.check
tt.func @copied(%p: !tt.ptr<f32>, %q: !tt.ptr<f32>) {
  %x = tt.load %p : !tt.ptr<f32>
  tt.store %q, %x : !tt.ptr<f32>
  tt.return
}
