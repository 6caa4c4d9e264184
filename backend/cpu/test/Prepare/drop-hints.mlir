// RUN: graft-cpu --pass=cpu-drop-hints %s | FileCheck %s

// CHECK-LABEL: @hints
// CHECK-NEXT: tt.return
tt.func @hints(%known: i1, %x: i32) {
  tt.assume %known
  tt.barrier
  tt.return
}
