// RUN: graft-opt --load=%errata --pass='errata{ids=loop-reduction-order}' %s 2>&1 | FileCheck %s
// CHECK{LITERAL}: "loop-reduction-order":[{"where":[["hit",1]]}]

tt.func @by_columns(%base: tensor<8x8x!tt.ptr<f32>>, %n: i32) -> tensor<8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %p = tt.bitcast %base {tt.contiguity = dense<[8, 1]> : tensor<2xi32>}
      : tensor<8x8x!tt.ptr<f32>> -> tensor<8x8x!tt.ptr<f32>>
  %result = scf.for %i = %n to %n step %n iter_args(%total = %zeros) -> tensor<8xf32> : i32 {
    %x = tt.load %p : tensor<8x8x!tt.ptr<f32>>
    %rows = "tt.reduce"(%x) <{axis = 1 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (tensor<8x8xf32>) -> tensor<8xf32> loc("hit":1:0)
    %next = arith.addf %total, %rows : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  tt.return %result : tensor<8xf32>
}

tt.func @by_rows(%base: tensor<8x8x!tt.ptr<f32>>, %n: i32) -> tensor<8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %p = tt.bitcast %base {tt.contiguity = dense<[1, 8]> : tensor<2xi32>}
      : tensor<8x8x!tt.ptr<f32>> -> tensor<8x8x!tt.ptr<f32>>
  %result = scf.for %i = %n to %n step %n iter_args(%total = %zeros) -> tensor<8xf32> : i32 {
    %x = tt.load %p : tensor<8x8x!tt.ptr<f32>>
    %rows = "tt.reduce"(%x) <{axis = 1 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (tensor<8x8xf32>) -> tensor<8xf32>
    %next = arith.addf %total, %rows : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  tt.return %result : tensor<8xf32>
}
