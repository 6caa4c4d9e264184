// RUN: graft-opt --load=%align --pass='align{always threads=32}' %s 2>/dev/null | FileCheck %s
// RUN: graft-opt --load=%align --pass='align{always peel=false}' --fact=1:1:divisibility:4 %s \
// RUN:   2>/dev/null | FileCheck %s --check-prefix=HINT

// The ends and the middle each get a load and a store. A later load may be another thread's now, so
// it waits at a barrier.
// CHECK-LABEL: @read_back
// CHECK: tt.load {{.*}} : tensor<1x16x!tt.ptr<f16>>
// CHECK: %[[FROM:.*]] = tt.addptr {{.*}}tt.contiguity = dense<[1, 8]>{{.*}}tt.divisibility = dense<[1, 16]>
// CHECK: tt.load %[[FROM]], {{.*}} : tensor<1x256x!tt.ptr<f16>>
// CHECK-NOT: barrier
// CHECK: tt.store {{.*}} : tensor<1x256x!tt.ptr<f16>>
// CHECK: tt.store {{.*}} : tensor<1x16x!tt.ptr<f16>>
// CHECK-NEXT: barrier
// CHECK: tt.load {{.*}} : tensor<256x!tt.ptr<f16>>

// With a hint, the store and the load may have different layouts too.
// HINT-LABEL: @read_back
// HINT-SAME: %arg1: i32 {{{.*}}tt.divisibility = 4
// HINT: tt.store
// HINT-NEXT: barrier
tt.func @read_back(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32) -> tensor<256xf16> {
  %row = tt.get_program_id x : i32
  %first = arith.muli %row, %n : i32
  %start = tt.addptr %x, %first : !tt.ptr<f16>, i32
  %starts = tt.splat %start : !tt.ptr<f16> -> tensor<256x!tt.ptr<f16>>
  %lane = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %p = tt.addptr %starts, %lane : tensor<256x!tt.ptr<f16>>, tensor<256xi32>
  %ns = tt.splat %n : i32 -> tensor<256xi32>
  %mask = arith.cmpi slt, %lane, %ns : tensor<256xi32>
  %old = tt.load %p, %mask : tensor<256x!tt.ptr<f16>>
  %new = arith.addf %old, %old : tensor<256xf16>
  tt.store %p, %new, %mask : tensor<256x!tt.ptr<f16>>
  %again = tt.load %p, %mask : tensor<256x!tt.ptr<f16>>
  tt.return %again : tensor<256xf16>
}
