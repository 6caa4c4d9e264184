// RUN: graft-cpu --print=prepared %s | FileCheck %s --implicit-check-not=graft.access
// RUN: graft-cpu --print=prepared --check %s | FileCheck %s --check-prefixes=CHECK,CHECKED
// RUN: graft-opt --to-triton= %s | graft-cpu --from-triton --print=prepared | FileCheck %s
// RUN: graft-cpu --pass='graft-inline{force}' %s | FileCheck %s --check-prefix=INLINED
// RUN: not graft-cpu --pass=cpu-novelty %s 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not graft-cpu --pass='cpu-lower-dots{novelty}' %s 2>&1 | FileCheck %s --check-prefix=OPTION
// RUN: not graft-cpu --pass=cpu-simplify --print=plan %s 2>&1 | FileCheck %s --check-prefix=BOTH
// RUN: not graft-cpu --cpu=novelty %s 2>&1 | FileCheck %s --check-prefix=PROCESSOR

// INLINED-NOT: tt.call
// INLINED: tt.barrier
// NAME: error: there is no pass 'cpu-novelty'
// OPTION: no such option novelty
// BOTH: error: give --pass or --print, not both
// PROCESSOR: error: there is no processor 'novelty'

// The call is inlined, and the dead assembly is gone before it can be refused.
// CHECK-LABEL: @kernel
// CHECK-NOT: {{tt.call|tt.barrier|inline_asm}}
// CHECKED: graft.access
// CHECK: tt.store
tt.func private @write(%p: !tt.ptr<f32>, %x: f32) attributes {noinline = true} {
  tt.barrier
  tt.store %p, %x : !tt.ptr<f32>
  tt.return
}
tt.func @kernel(%p: !tt.ptr<f32>, %q: !tt.ptr<f32>, %c: i1, %x: f32) {
  %unused = tt.elementwise_inline_asm "mov.b32 $0, $1;" {constraints = "=r,r", packed_element = 1 : i32, pure = true} %x : f32 -> f32
  %either = arith.select %c, %p, %q : !tt.ptr<f32>
  tt.call @write(%either, %x) : (!tt.ptr<f32>, f32) -> ()
  tt.return
}
