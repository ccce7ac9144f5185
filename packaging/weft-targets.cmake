# Defines weft::weft, a target for each optional header whose libraries are found, and their compiled variants.
include_guard(GLOBAL)

# Defines weft::NAME on top of the given targets, include folders and libraries, or says which is missing.
function(weft_add_target name)
  foreach(item IN LISTS ARGN)
    if(NOT TARGET "${item}" AND NOT EXISTS "${item}")
      message(STATUS "weft::${name} is left out: ${item} is missing")
      return()
    endif()
  endforeach()
  add_library(weft::${name} INTERFACE IMPORTED GLOBAL)
  foreach(item IN LISTS ARGN)
    if(IS_ABSOLUTE "${item}" AND IS_DIRECTORY "${item}")
      target_include_directories(weft::${name} INTERFACE "${item}")
    else()
      target_link_libraries(weft::${name} INTERFACE "${item}")
    endif()
  endforeach()
endfunction()

function(weft_add_targets include_dir)
  if(TARGET weft::weft)
    return()
  endif()
  set(nvcc "$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>")
  weft_add_target(weft "${include_dir}")
  target_compile_features(weft::weft INTERFACE cxx_std_20)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25.2)
    target_compile_features(weft::weft INTERFACE cuda_std_20)
  else()  # which does not know that nvcc has C++20
    target_compile_options(weft::weft INTERFACE "$<${nvcc}:-std=c++20>")
  endif()

  find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh PATHS ENV CPLUS_INCLUDE_PATH)
  weft_add_target(fft weft::weft "${KISSFFT_INCLUDE_DIR}")

  find_package(nlohmann_json 3 QUIET)
  weft_add_target(io weft::weft nlohmann_json::nlohmann_json)

  # Debian's CMake package of libzip fails unless its command-line tools are installed too.
  find_path(LIBZIP_INCLUDE_DIR zip.h)
  find_library(LIBZIP_LIBRARY zip)
  weft_add_target(npz weft::io "${LIBZIP_INCLUDE_DIR}" "${LIBZIP_LIBRARY}")

  find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h PATHS ENV CPLUS_INCLUDE_PATH)
  weft_add_target(dlpack weft::weft "${DLPACK_INCLUDE_DIR}")

  if(NOT CMAKE_CXX_COMPILER_LOADED)  # which the modules below need
    return()
  endif()

  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(weft::weft INTERFACE OpenMP::OpenMP_CXX)
    target_compile_options(weft::weft INTERFACE "$<${nvcc}:-Xcompiler=${OpenMP_CXX_FLAGS}>")
  endif()

  if(NOT DEFINED BLA_VENDOR)
    set(BLA_VENDOR OpenBLAS)
  endif()
  find_package(LAPACK QUIET)
  find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas)
  weft_add_target(linalg weft::weft "${CBLAS_INCLUDE_DIR}" LAPACK::LAPACK)

  find_package(MPI QUIET COMPONENTS CXX)
  weft_add_target(distributed weft::weft MPI::MPI_CXX)

  if(CMAKE_CUDA_COMPILER_LOADED)
    foreach(name cublas cublasLt cusolver cufft nccl)
      find_library(WEFT_${name} ${name} HINTS "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib64")
    endforeach()
    weft_add_target(linalg-cuda weft::linalg "${WEFT_cublas}" "${WEFT_cublasLt}" "${WEFT_cusolver}")
    weft_add_target(fft-cuda weft::fft "${WEFT_cufft}")
    weft_add_target(distributed-cuda weft::distributed "${WEFT_nccl}")
  endif()
endfunction()

# Defines weft::NAME, a static library of `source` that is built only if a target links it. The remaining arguments are
# the targets that it depends on.
function(weft_add_library name source macros)
  add_library(weft-${name} STATIC EXCLUDE_FROM_ALL "${source}")
  add_library(weft::${name} ALIAS weft-${name})
  set_target_properties(weft-${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(weft-${name} PUBLIC WEFT_SEPARATE_COMPILATION PRIVATE ${macros})
  target_link_libraries(weft-${name} PUBLIC ${ARGN})
endfunction()

# Defines weft::compiled and weft::COMPONENT-compiled, with `suffix` appended to each name.
function(weft_add_libraries source suffix)
  weft_add_library(compiled${suffix} "${source}" "" weft::weft)
  foreach(component linalg fft io npz dlpack distributed)
    set(headers weft::${component})
    if(component MATCHES "^(linalg|fft|distributed)$")  # These link further libraries under nvcc.
      string(APPEND headers "${suffix}")
    endif()
    if(TARGET ${headers})
      string(TOUPPER "WEFT_OMIT_CORE;WEFT_IMPLEMENT_${component}" macros)
      weft_add_library(${component}-compiled${suffix} "${source}" "${macros}" weft::compiled${suffix} ${headers})
    endif()
  endforeach()
endfunction()

# Defines the targets for separate compilation, for each language that is enabled.
function(weft_add_compiled_targets source_dir)
  if(CMAKE_CXX_COMPILER_LOADED AND NOT TARGET weft::compiled)
    weft_add_libraries("${source_dir}/weft.cpp" "")
  endif()
  if(CMAKE_CUDA_COMPILER_LOADED AND NOT TARGET weft::compiled-cuda)
    weft_add_libraries("${source_dir}/weft.cu" -cuda)
  endif()
endfunction()
