// Calls into the definitions of each optional header, which a separately compiled program must link.
#include <weft/distributed.hpp>
#include <weft/dlpack.hpp>
#include <weft/fft.hpp>
#include <weft/io.hpp>
#include <weft/linalg.hpp>
#include <weft/npz.hpp>

#include <vector>

#ifndef WEFT_SEPARATE_COMPILATION
#error "the target did not define WEFT_SEPARATE_COMPILATION"
#endif

using namespace weft;

#ifdef __CUDACC__
using Device = gpu;
#else
using Device = cpu;
#endif

int main() {
  const Tensor<Device, 2> x = {{1, 2}, {3, 4}};
  save_npy("product.npy", matmul(x, irfft(rfft(x))));
  save_npz("product.npz", {{"product", load_npy<Device, 2>("product.npy")}});
  auto product = Npz("product.npz").get<Device, 2>("product");

  MPI_Init(nullptr, nullptr);
  Group(MPI_COMM_WORLD).all_reduce(product);
  MPI_Finalize();

  const auto shared = from_dlpack<Device, 2, const float>(to_dlpack(product));
  return to_vector(shared) == std::vector<float>{7, 10, 15, 22} ? 0 : 1;
}
