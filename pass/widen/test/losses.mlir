// RUN: graft-opt --load=%widen --pass=widen --verify-diagnostics %s > /dev/null

tt.func @assembly(%x: !tt.ptr<i32>, %row: i32, %stride: i32) {
  %product = arith.muli %row, %stride : i32
  // expected-warning @below {{passes through 'elementwise_inline_asm', which stays at 32 bits}}
  %at = tt.elementwise_inline_asm "mov.b32 $0, $1;"
      {constraints = "=r,r", packed_element = 1 : i32, pure = true} %product : i32 -> i32
  %p = tt.addptr %x, %at : !tt.ptr<i32>, i32
  tt.store %p, %row : !tt.ptr<i32>
  tt.return
}

tt.func @hash(%x: !tt.ptr<i32>, %key: i32, %size: i32) {
  %factor = arith.constant 1103515245 : i32
  %hash = arith.muli %key, %factor : i32
  // expected-remark @below {{this reads a hash}}
  %at = arith.remui %hash, %size : i32
  %p = tt.addptr %x, %at : !tt.ptr<i32>, i32
  tt.store %p, %key : !tt.ptr<i32>
  // expected-warning @below {{cannot tell whether this reads a hash or a position}}
  %row = arith.divsi %hash, %size : i32
  %q = tt.addptr %x, %row : !tt.ptr<i32>, i32
  tt.store %q, %key : !tt.ptr<i32>
  tt.return
}

tt.func @descriptor(%x: !tt.ptr<f32>, %n: i64, %block: tensor<64xf32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i64
  %size = arith.trunci %n : i64 to i32
  // expected-warning @below {{each dimension must be shorter than 2**31}}
  %all = "tt.make_tensor_descriptor"(%x, %size, %one)
      : (!tt.ptr<f32>, i32, i64) -> !tt.tensordesc<tensor<64xf32>>
  "tt.descriptor_store"(%all, %block, %zero)
      : (!tt.tensordesc<tensor<64xf32>>, tensor<64xf32>, i32) -> ()
  tt.return
}
