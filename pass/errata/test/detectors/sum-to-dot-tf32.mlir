// RUN: graft-opt --load=%errata --pass='errata{ids=sum-to-dot-tf32}' %s 2>&1 | FileCheck %s
// CHECK{LITERAL}: "sum-to-dot-tf32":[{"where":[["hit",1]]}]

tt.func @products(%x: tensor<16x16xf32>, %y: tensor<16x16xf32>) -> (tensor<16x16xf32>, tensor<16x16xf32>) {
  %column = tt.expand_dims %x {axis = 2 : i32} : tensor<16x16xf32> -> tensor<16x16x1xf32>
  %row = tt.expand_dims %y {axis = 0 : i32} : tensor<16x16xf32> -> tensor<1x16x16xf32>
  %left = tt.broadcast %column : tensor<16x16x1xf32> -> tensor<16x16x16xf32>
  %right = tt.broadcast %row : tensor<1x16x16xf32> -> tensor<16x16x16xf32>
  %cube = arith.mulf %left, %right : tensor<16x16x16xf32>
  %other = "tt.reduce"(%cube) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tt.reduce.return %c : f32
  }) : (tensor<16x16x16xf32>) -> tensor<16x16xf32>
  %product = "tt.reduce"(%cube) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tt.reduce.return %c : f32
  }) : (tensor<16x16x16xf32>) -> tensor<16x16xf32> loc("hit":1:0)
  tt.return %other, %product : tensor<16x16xf32>, tensor<16x16xf32>
}
