// RUN: graft-cpu --pass=cpu-check-supported --split-input-file --verify-diagnostics %s

tt.func @supported(%p: tensor<8x!tt.ptr<f32>>) {
  %x = tt.load %p : tensor<8x!tt.ptr<f32>>
  tt.store %p, %x : tensor<8x!tt.ptr<f32>>
  tt.return
}

// -----

tt.func @assembly(%x: f32) {
  // expected-error @below {{the CPU back end has its reasons}}
  %y = tt.elementwise_inline_asm "mov.b32 $0, $1;" {cpu.refusal = "has its reasons", constraints = "=r,r", packed_element = 1 : i32, pure = true} %x : f32 -> f32
  tt.return
}

// -----

tt.func private @elsewhere()
tt.func @call() {
  // expected-error @below {{the function elsewhere has no body}}
  tt.call @elsewhere() : () -> ()
  tt.return
}

// -----

tt.func @unknown_op() {
  // expected-error @below {{does not support the op tt.novelty}}
  "opaque.tt.novelty"() : () -> ()
  tt.return
}

// -----

tt.func @unknown_property(%p: !tt.ptr<f32>) {
  // expected-error @below {{does not know what {novelty = true} means on tt.load}}
  %x = tt.load %p {graft.properties = {novelty = true}} : !tt.ptr<f32>
  tt.return
}

// -----

tt.func @ragged(%x: f32) {
  // expected-error @below {{a block's extents must be powers of two}}
  %y = tt.splat %x : f32 -> tensor<12xf32>
  tt.return
}
