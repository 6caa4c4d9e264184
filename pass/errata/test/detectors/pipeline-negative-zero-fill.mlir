// RUN: graft-opt --load=%errata --pass='errata{ids=pipeline-negative-zero-fill}' %s 2>&1 | FileCheck %s

// CHECK: %[[FILL:.*]] = arith.constant dense<-0.0
// CHECK: %[[X:.*]] = tt.load
// CHECK: arith.select %{{.*}}, %[[X]], %[[FILL]]
tt.func @fills(%p: tensor<8x!tt.ptr<f32>>, %mask: tensor<8xi1>, %n: i32) {
  %fill = arith.constant dense<-0.0> : tensor<8xf32>
  scf.for %i = %n to %n step %n : i32 {
    %x = tt.load %p, %mask, %fill : tensor<8x!tt.ptr<f32>>
    %y = arith.addf %x, %x : tensor<8xf32>
  } {tt.num_stages = 3 : i32}
  tt.return
}
