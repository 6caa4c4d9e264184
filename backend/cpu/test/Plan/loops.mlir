// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=loops --split-input-file --verify-diagnostics %s | FileCheck %s -DWIDTH=32
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=sapphirerapids --print=loops --split-input-file --verify-diagnostics %s | FileCheck %s -DWIDTH=64

// CHECK: for 1024 by [[WIDTH]]:
// CHECK-NEXT: load (line {{[0-9]+}}): contiguous, 1 bounds
// CHECK-NEXT: store (line {{[0-9]+}}): contiguous, 1 bounds
// CHECK-EMPTY:
// CHECK-NEXT: @masked
tt.func @masked(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %n: i32) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %ns = tt.splat %n : i32 -> tensor<1024xi32>
  %mask = arith.cmpi slt, %i, %ns : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<f32> -> tensor<1024x!tt.ptr<f32>>
  %p = tt.addptr %xs, %i : tensor<1024x!tt.ptr<f32>>, tensor<1024xi32>
  %ys = tt.splat %y : !tt.ptr<f32> -> tensor<1024x!tt.ptr<f32>>
  %q = tt.addptr %ys, %i : tensor<1024x!tt.ptr<f32>>, tensor<1024xi32>
  %v = tt.load %p, %mask : tensor<1024x!tt.ptr<f32>>
  tt.store %q, %v, %mask : tensor<1024x!tt.ptr<f32>>
  tt.return
}

// -----

// The division needs the whole sum, so it cannot share the first loop.
// CHECK: for 1024 by [[WIDTH]]:
// CHECK-NEXT: load (line {{[0-9]+}}): contiguous, 0 bounds
// CHECK-NEXT: exp (line {{[0-9]+}}) -> scratch+
// CHECK-NEXT: reduce
// CHECK-NEXT: for 1024 by [[WIDTH]]:
// CHECK-NEXT: store
// CHECK-EMPTY:
// CHECK-NEXT: @softmax
tt.func @softmax(%x: !tt.ptr<f32>) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<f32> -> tensor<1024x!tt.ptr<f32>>
  %p = tt.addptr %xs, %i : tensor<1024x!tt.ptr<f32>>, tensor<1024xi32>
  %v = tt.load %p : tensor<1024x!tt.ptr<f32>>
  %e = math.exp %v : tensor<1024xf32>
  %sum = "tt.reduce"(%e) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tt.reduce.return %c : f32
  }) : (tensor<1024xf32>) -> f32
  %sums = tt.splat %sum : f32 -> tensor<1024xf32>
  %y = arith.divf %e, %sums : tensor<1024xf32>
  tt.store %p, %y : tensor<1024x!tt.ptr<f32>>
  tt.return
}

// -----

// CHECK: for 1024 by {{8|16}}:
// CHECK-NEXT: store (line {{[0-9]+}}): strided, 0 bounds
// CHECK-EMPTY:
// CHECK-NEXT: @strided
tt.func @strided(%x: !tt.ptr<i32>, %stride: i32) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %strides = tt.splat %stride : i32 -> tensor<1024xi32>
  %offsets = arith.muli %i, %strides : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<i32> -> tensor<1024x!tt.ptr<i32>>
  %p = tt.addptr %xs, %offsets : tensor<1024x!tt.ptr<i32>>, tensor<1024xi32>
  tt.store %p, %i : tensor<1024x!tt.ptr<i32>>
  tt.return
}

// -----

// CHECK: for 1024 by {{8|16}}, in short segments:
// CHECK-NEXT: store (line {{[0-9]+}}): contiguous, 0 bounds
// CHECK-EMPTY:
// CHECK-NEXT: @remainder
tt.func @remainder(%x: !tt.ptr<i32>, %n: i32) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %ns = tt.splat %n : i32 -> tensor<1024xi32>
  %column = arith.remsi %i, %ns : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<i32> -> tensor<1024x!tt.ptr<i32>>
  %p = tt.addptr %xs, %column : tensor<1024x!tt.ptr<i32>>, tensor<1024xi32>
  tt.store %p, %i : tensor<1024x!tt.ptr<i32>>
  tt.return
}

// -----

// CHECK: load (line {{[0-9]+}}): repeated, 0 bounds
// CHECK-NEXT: store (line {{[0-9]+}}): contiguous
// CHECK-EMPTY:
// CHECK-NEXT: @packed
tt.func @packed(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %two = arith.constant dense<2> : tensor<1024xi32>
  %half = arith.divsi %i, %two : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<i32> -> tensor<1024x!tt.ptr<i32>>
  %p = tt.addptr %xs, %half : tensor<1024x!tt.ptr<i32>>, tensor<1024xi32>
  %ys = tt.splat %y : !tt.ptr<i32> -> tensor<1024x!tt.ptr<i32>>
  %q = tt.addptr %ys, %i : tensor<1024x!tt.ptr<i32>>, tensor<1024xi32>
  %v = tt.load %p : tensor<1024x!tt.ptr<i32>>
  tt.store %q, %v : tensor<1024x!tt.ptr<i32>>
  tt.return
}

// -----

// No test can tell whether the store overwrites what is yet to be gathered, so
// the values wait in a buffer.
// CHECK: load (line {{[0-9]+}}): general
// CHECK: copy -> scratch+
// CHECK-NEXT: for 1024 by [[WIDTH]]:
// CHECK-NEXT: store (line {{[0-9]+}}): contiguous
// CHECK-EMPTY:
// CHECK-NEXT: @gather
tt.func @gather(%x: !tt.ptr<i32>, %table: !tt.ptr<i32>) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<i32> -> tensor<1024x!tt.ptr<i32>>
  %p = tt.addptr %xs, %i : tensor<1024x!tt.ptr<i32>>, tensor<1024xi32>
  %index = tt.load %p : tensor<1024x!tt.ptr<i32>>
  %tables = tt.splat %table : !tt.ptr<i32> -> tensor<1024x!tt.ptr<i32>>
  %q = tt.addptr %tables, %index : tensor<1024x!tt.ptr<i32>>, tensor<1024xi32>
  // expected-remark @below {{this load takes the general path}}
  %v = tt.load %q : tensor<1024x!tt.ptr<i32>>
  tt.store %p, %v : tensor<1024x!tt.ptr<i32>>
  tt.return
}
