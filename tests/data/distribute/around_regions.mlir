// The per-lane code relies on the barriers that the warp ops imply.
func.func @kernel(%lane: index, %x: vector<1xi32>, %T: memref<64xi32>, %U: memref<33xi32>) -> (vector<1xi32>, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %next = arith.addi %lane, %c1 : index
  vector.store %x, %T[%lane] : memref<64xi32>, vector<1xi32>
  %r = gpu.warp_execute_on_lane_0(%lane)[32] args(%x : vector<1xi32>) -> (vector<1xi32>) {
  ^bb0(%a: vector<32xi32>):
    %t = vector.load %T[%c1] : memref<64xi32>, vector<32xi32>
    %s = arith.addi %a, %t : vector<32xi32>
    vector.store %s, %T[%c1] : memref<64xi32>, vector<32xi32>
    gpu.yield %s : vector<32xi32>
  }
  %first = memref.load %T[%c1] : memref<64xi32>
  vector.store %r, %U[%lane] : memref<33xi32>, vector<1xi32>
  %same = gpu.warp_execute_on_lane_0(%lane)[32] args(%r : vector<1xi32>) -> (vector<1xi32>) {
  ^bb0(%a: vector<32xi32>):
    gpu.yield %a : vector<32xi32>
  }
  %neighbour = memref.load %U[%next] : memref<33xi32>
  return %same, %first, %neighbour : vector<1xi32>, i32, i32
}
