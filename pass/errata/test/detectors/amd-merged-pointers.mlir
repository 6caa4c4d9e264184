// RUN: graft-opt --load=%errata --pass='errata{ids=amd-merged-pointers}' %s 2>&1 | FileCheck %s
// CHECK{LITERAL}: "amd-merged-pointers":[{"where":[["hit",1]]}]

tt.func @chooses(%a: !tt.ptr<i32>, %b: !tt.ptr<i32>, %flag: i1, %n: i32) {
  %either = arith.select %flag, %a, %b : !tt.ptr<i32> loc("hit":1:0)
  %further = tt.addptr %a, %n : !tt.ptr<i32>, i32
  %within = arith.select %flag, %a, %further : !tt.ptr<i32>
  tt.return
}
