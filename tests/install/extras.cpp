// Needs every library that the optional packages bring in, to compile or to link. Exits with 0 if each answers.
#define OMPI_SKIP_MPICXX 1  // as <weft/distributed.hpp> does
#include <cblas.h>
#include <dlpack/dlpack.h>
#include <mpi.h>
#include <zip.h>

#include <kissfft/kissfft.hh>
#include <nlohmann/json_fwd.hpp>
#include <weft/core/config.hpp>

#ifdef __CUDACC__
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <nccl.h>
#endif

extern "C" float largest(const char*, const int*, const int*, const float*, const int*, float*) asm("slange_");

int main() {
  float x = 3;
  int number = 1;
  bool right = cblas_sdot(1, &x, 1, &x, 1) == 9 && largest("M", &number, &number, &x, &number, nullptr) == 3 &&
               MPI_Initialized(&number) == MPI_SUCCESS && zip_libzip_version() != nullptr;
#ifdef __CUDACC__
  right = right && cublasGetProperty(MAJOR_VERSION, &number) == CUBLAS_STATUS_SUCCESS && cublasLtGetVersion() > 0 &&
          cusolverGetVersion(&number) == CUSOLVER_STATUS_SUCCESS && ncclGetVersion(&number) == ncclSuccess &&
          cufftGetVersion(&number) == CUFFT_SUCCESS;
#endif
  return right ? 0 : 1;
}
