// RUN: graft-opt --load=%widen --pass='widen{cuda-grid}' %s 2> /dev/null | FileCheck %s

// The address is wide and keeps its hint. The hash of the same value gets its low half.
// CHECK-LABEL: @shared
// CHECK: %[[AT:.*]] = arith.muli {{.*}} {tt.divisibility = dense<16> : tensor<1xi32>} : i64
// CHECK-NEXT: %[[LOW:.*]] = arith.trunci %[[AT]]
// CHECK: tt.addptr %arg0, %[[AT]] : !tt.ptr<i32>, i64
// CHECK: arith.muli %[[LOW]], %{{.*}} : i32
tt.func @shared(%x: !tt.ptr<i32>, %stride: i32) {
  %factor = arith.constant 1103515245 : i32
  %row = tt.get_program_id x : i32
  %at = arith.muli %row, %stride {tt.divisibility = dense<16> : tensor<1xi32>} : i32
  %p = tt.addptr %x, %at : !tt.ptr<i32>, i32
  %hash = arith.muli %at, %factor : i32
  tt.store %p, %hash : !tt.ptr<i32>
  tt.return
}

// A grid is short along y, and a count of lanes is small.
// CHECK-LABEL: @fits
// CHECK-NOT: i64
// CHECK: tt.return
tt.func @fits(%x: !tt.ptr<i32>, %flags: tensor<64xi1>) {
  %block = arith.constant 1024 : i32
  %row = tt.get_program_id y : i32
  %start = arith.muli %row, %block : i32
  %ones = arith.extui %flags : tensor<64xi1> to tensor<64xi32>
  %count = "tt.reduce"(%ones) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    tt.reduce.return %sum : i32
  }) : (tensor<64xi32>) -> i32
  %at = arith.addi %start, %count : i32
  %p = tt.addptr %x, %at : !tt.ptr<i32>, i32
  tt.store %p, %row : !tt.ptr<i32>
  tt.return
}

// The last step may overflow, so the counter is wide. The lanes stay below `n`, and narrow.
// CHECK-LABEL: @counter
// CHECK: scf.for %[[DONE:.*]] = {{.*}} : i64 {
// CHECK: arith.trunci %[[DONE]]
// CHECK-NOT: xi64
// CHECK: } {tt.num_stages = 3 : i32}
tt.func @counter(%x: tensor<64x!tt.ptr<i32>>, %n: i32) {
  %zero = arith.constant 0 : i32
  %block = arith.constant 64 : i32
  %lanes = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  scf.for %done = %zero to %n step %block : i32 {
    %starts = tt.splat %done : i32 -> tensor<64xi32>
    %at = arith.addi %starts, %lanes : tensor<64xi32>
    %p = tt.addptr %x, %at : tensor<64x!tt.ptr<i32>>, tensor<64xi32>
    tt.store %p, %lanes : tensor<64x!tt.ptr<i32>>
  } {tt.num_stages = 3 : i32}
  tt.return
}

// Two calls make addresses and share one wide copy. The third makes data.
// CHECK-LABEL: tt.func private @times(%arg0: i32, %arg1: i32) -> i64
// CHECK-LABEL: @calls
// CHECK-COUNT-2: tt.call @times(
// CHECK: tt.call @[[NARROW:times_[0-9]+]]({{.*}}) -> i32
// CHECK: tt.func private @[[NARROW]](%arg0: i32, %arg1: i32) -> i32
// CHECK-NOT: tt.func
tt.func private @times(%a: i32, %b: i32) -> i32 attributes {noinline = true} {
  %product = arith.muli %a, %b : i32
  tt.return %product : i32
}
tt.func @calls(%x: !tt.ptr<i32>, %a: i32, %b: i32) {
  %one = tt.call @times(%a, %b) : (i32, i32) -> i32
  %other = tt.call @times(%a, %a) : (i32, i32) -> i32
  %data = tt.call @times(%b, %b) : (i32, i32) -> i32
  %p = tt.addptr %x, %one : !tt.ptr<i32>, i32
  %q = tt.addptr %p, %other : !tt.ptr<i32>, i32
  tt.store %q, %data : !tt.ptr<i32>
  tt.return
}
