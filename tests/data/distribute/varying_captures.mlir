// A captured value is lane 0's, whether it is a scalar, a vector or a view.
func.func @kernel(%lane: index, %A: memref<32x64xi32>, %I: memref<32xindex>, %B: memref<128xi32>) {
  %c0 = arith.constant 0 : index
  %own = memref.load %A[%lane, %c0] : memref<32x64xi32>
  %count = memref.load %I[%lane] : memref<32xindex>
  %row = vector.load %A[%lane, %c0] : memref<32x64xi32>, vector<64xi32>
  %view = memref.subview %A[%lane, 0] [1, 64] [1, 1] : memref<32x64xi32> to memref<64xi32, strided<[1], offset: ?>>
  gpu.warp_execute_on_lane_0(%lane)[32] {
    %m = vector.create_mask %count : vector<64xi1>
    %a = vector.load %view[%c0] : memref<64xi32, strided<[1], offset: ?>>, vector<64xi32>
    %b = vector.broadcast %own : i32 to vector<64xi32>
    %c = arith.addi %a, %b : vector<64xi32>
    %d = arith.xori %c, %row : vector<64xi32>
    %id = gpu.lane_id
    vector.maskedstore %B[%id], %m, %d : memref<128xi32>, vector<64xi1>, vector<64xi32>
  }
  return
}
