// RUN: graft-opt --load=%errata --pass='errata{ids=amd-block-cas num-warps=1 warp-size=64}' %s 2>&1 | FileCheck %s

// CHECK-COUNT-2: tt.atomic_cas{{.*}} -> tensor<64xi32>
// CHECK: tt.join
tt.func @two_each(%p: tensor<128x!tt.ptr<i32>>, %x: tensor<128xi32>) -> tensor<128xi32> {
  %old = tt.atomic_cas relaxed, gpu, %p, %x, %x : (tensor<128x!tt.ptr<i32>>, tensor<128xi32>, tensor<128xi32>) -> tensor<128xi32>
  tt.return %old : tensor<128xi32>
}
