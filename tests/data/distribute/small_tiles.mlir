// Tiles that do not divide among all lanes, and ops that cannot work on pieces.
func.func @kernel(%lane: index, %x: i32, %A: memref<48xi32>, %B: memref<4x8xi32>) -> vector<2xindex> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<2xindex>) {
    %a = vector.load %A[%c0] : memref<48xi32>, vector<48xi32>
    %twice = arith.addi %a, %a : vector<48xi32>
    vector.store %twice, %A[%c0] : memref<48xi32>, vector<48xi32>
    %table = arith.constant dense<[3, 1, 4, 1]> : vector<4xi32>
    %parts:4 = vector.to_elements %table : vector<4xi32>
    %built = vector.from_elements %x, %parts#2, %x, %parts#0 : vector<4xi32>
    %mixed = vector.shuffle %table, %built [7, 0, 5, 2, 4, 1, 6, 3] : vector<4xi32>, vector<4xi32>
    %rows = vector.broadcast %mixed : vector<8xi32> to vector<4x8xi32>
    vector.store %rows, %B[%c0, %c0] : memref<4x8xi32>, vector<4x8xi32>
    %step = vector.step : vector<64xindex>
    gpu.yield %step : vector<64xindex>
  }
  return %r : vector<2xindex>
}
