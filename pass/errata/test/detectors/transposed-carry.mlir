// RUN: graft-opt --load=%errata --pass='errata{ids=transposed-carry}' %s 2>&1 | FileCheck %s
// CHECK{LITERAL}: "transposed-carry":[{"where":[["hit",1]]}]

tt.func @loops(%start: tensor<16x16xf32>, %low: i32, %high: i32) {
  %ends:2 = scf.for %trip = %low to %high step %high iter_args(%a = %start, %b = %start)
      -> (tensor<16x16xf32>, tensor<16x16xf32>) : i32 {
    %hit = tt.trans %a {order = array<i32: 1, 0>} : tensor<16x16xf32> -> tensor<16x16xf32> loc("hit":1:0)
    %sum = arith.addf %hit, %a : tensor<16x16xf32>
    %safe = tt.trans %b {order = array<i32: 1, 0>} : tensor<16x16xf32> -> tensor<16x16xf32>
    %product = tt.dot %safe, %b, %start : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
    scf.yield %sum, %product : tensor<16x16xf32>, tensor<16x16xf32>
  }
  tt.return
}
