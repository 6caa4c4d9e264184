// RUN: graft-opt --load=%errata --pass='errata{ids=smallest-scale}' %s | FileCheck %s

// The attribute says that the kernel's own shifts have been rewritten.
// CHECK-NOT: errata.scaled_dot
module attributes {errata.scaled_dot} {
  tt.func @decoding(%scale: tensor<64xi16>) -> tensor<64xi16> {
    %seven = arith.constant dense<7> : tensor<64xi16>
    // CHECK: %[[SHIFTED:.*]] = arith.shli
    // CHECK: %[[LEAST:.*]] = arith.constant dense<64>
    // CHECK: %[[BITS:.*]] = arith.maxui %[[SHIFTED]], %[[LEAST]]
    // CHECK: tt.return %[[BITS]]
    %bits = arith.shli %scale, %seven : tensor<64xi16>
    tt.return %bits : tensor<64xi16>
  }
}
