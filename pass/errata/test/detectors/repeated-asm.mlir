// RUN: graft-opt --load=%errata --pass='errata{ids=repeated-asm}' %s | FileCheck %s

#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#two = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
tt.func @copied(%a: tensor<256xi64, #one>, %b: tensor<256xi64, #two>) -> tensor<256xi32, #two> {
  // CHECK: %[[FIRST:.*]] = tt.elementwise_inline_asm
  // CHECK-NOT: errata.effect
  // CHECK-NOT: tt.elementwise_inline_asm
  // CHECK: "ttg.convert_layout"(%[[FIRST]])
  %first = tt.elementwise_inline_asm "atom.add.u32 $0, [$1], 1;"
    {constraints = "=r,l", errata.effect = 0, packed_element = 1 : i32, pure = false}
    %a : tensor<256xi64, #one> -> tensor<256xi32, #one>
  %again = tt.elementwise_inline_asm "atom.add.u32 $0, [$1], 1;"
    {constraints = "=r,l", errata.effect = 0, packed_element = 1 : i32, pure = false}
    %b : tensor<256xi64, #two> -> tensor<256xi32, #two>
  tt.return %again : tensor<256xi32, #two>
}
