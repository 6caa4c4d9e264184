// RUN: graft-opt --load=%errata --pass='errata{ids=replicated-asm}' %s 2>&1 | FileCheck %s
// CHECK{LITERAL}: "replicated-asm":[{"where":[["hit",1]]}]

#layout = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
tt.func @atomics(%few: tensor<64xi64, #layout>, %enough: tensor<128xi64, #layout>) {
  %hit = tt.elementwise_inline_asm "atom.add.u32 $0, [$1], 1;"
    {constraints = "=r,l", packed_element = 1 : i32, pure = false}
    %few : tensor<64xi64, #layout> -> tensor<64xi32, #layout> loc("hit":1:0)
  %safe = tt.elementwise_inline_asm "atom.add.u32 $0, [$1], 1;"
    {constraints = "=r,l", packed_element = 1 : i32, pure = false}
    %enough : tensor<128xi64, #layout> -> tensor<128xi32, #layout>
  %counted = tt.elementwise_inline_asm "bar.arrive 9, 256;"
    {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
  %read = tt.elementwise_inline_asm "ld.shared.b32 $0, [0];"
    {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
  tt.return
}
