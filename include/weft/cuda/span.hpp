// What a user's own kernel sees: tensors with checked indices, and checks that it can recover from.
#pragma once

#include "weft/core/layout.hpp"
#include "weft/cuda/fault_sink.hpp"

namespace weft {

/// This thread's position in the grid, along x.
__device__ WEFT_INLINE std::int64_t thread_index() {
  const auto index = static_cast<std::int64_t>(std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x);
  __builtin_assume(index >= 0);
  return index;
}

namespace detail::cuda {

/// Reports a fault whose position is this thread's in the whole grid.
__device__ __noinline__ inline void report_thread(FaultSink sink, int site, int64_t value, const char* message = "") {
  const int64_t block = (int64_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  FaultSink::report(sink, site, block * blockDim.x * blockDim.y * blockDim.z + thread, value, message);
}

}  // namespace detail::cuda

/// A kernel parameter that `launch` fills in.
class Checks {
 public:
  explicit Checks(const detail::cuda::FaultSink& sink) : sink_(sink) {}

  /// Makes the launch throw `CheckError` unless `condition` holds, and returns it. The kernel runs on.
  __device__ WEFT_INLINE bool require(bool condition, const char* message) const {
    if (!condition) [[unlikely]]
      detail::cuda::report_thread(sink_, 0, 0, message);
    return condition;
  }

 private:
  detail::cuda::FaultSink sink_;
};

/// A tensor or a view, as a kernel's parameter.
template <class T, int Rank>
class Span {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;

 public:
  Span(T* data, const Shape<Rank>& shape, const detail::PerAxis& byte_strides, const detail::cuda::FaultSink& sink,
       int site)
      : data_(data),
        spare_(std::is_const_v<T> && shape.numel() > 0 ? reinterpret_cast<Byte*>(data) : sink.record->nowhere),
        sink_(sink),
        site_(site) {
    for (int axis = 0; axis < Rank; ++axis) {
      sizes_[axis] = shape[axis];
      byte_strides_[axis] = byte_strides[Rank - 1 - axis];
    }
    if (byte_strides_[0] == sizeof(T)) contiguous_size_ = sizes_[0];
  }

  [[nodiscard]] WEFT_FN T* data() const { return data_; }
  [[nodiscard]] WEFT_FN std::int64_t size(int axis) const { return sizes_[axis < 0 ? axis + Rank : axis]; }
  [[nodiscard]] WEFT_FN std::int64_t stride(int axis) const {
    return byte_strides_[axis < 0 ? axis + Rank : axis] / std::int64_t{sizeof(T)};
  }

  [[nodiscard]] WEFT_FN std::int64_t numel() const {
    std::int64_t count = 1;
    for (int axis = 0; axis != Rank; ++axis) count *= sizes_[axis];
    return count;
  }

  /// An element: a reference, or a value if `T` is const. Out of range, the launch throws `IndexError`, and this is a
  /// zero that belongs to no tensor.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  __device__ WEFT_INLINE decltype(auto) operator()(Indices... indices) const {
    const std::int64_t position[] = {static_cast<std::int64_t>(indices)..., 0};
    bool inside = true;
    std::int64_t offset = 0;
    WEFT_UNROLL
    for (int axis = 0; axis != Rank; ++axis) {
      inside &= holds(axis, position[axis]);
      offset += position[axis] * byte_strides_[axis];
    }
    if constexpr (std::is_const_v<T>) {
      // A load that waits for a branch, or for a product with a stride, costs a streaming kernel a few percent.
      const bool fast_path = Rank == 1 ? position[0] >= 0 && position[0] < contiguous_size_ : inside;
      std::int64_t step = !fast_path ? 0 : Rank == 1 ? position[0] : offset;
      asm("" : "+l"(step));
      auto value = *reinterpret_cast<T*>(spare_ + step * (Rank == 1 ? sizeof(T) : 1));
      if (!fast_path) [[unlikely]] {
        if (!inside) report(position);
        value = inside ? *reinterpret_cast<T*>(spare_ + offset) : T{};
      }
      return value;
    } else {
      T& element = *reinterpret_cast<T*>(inside ? reinterpret_cast<Byte*>(data_) + offset : spare_);
      if (!inside) [[unlikely]] {
        report(position);
        element = T{};
      }
      return element;
    }
  }

 private:
  /// Spelled as a kernel's own `i < y.size(0)` is, so that the compiler can see when that has settled it.
  [[nodiscard]] __device__ WEFT_INLINE bool holds(int axis, std::int64_t index) const {
    return index >= 0 && index < sizes_[axis];
  }

  __device__ WEFT_INLINE void report(const std::int64_t* position) const {
    int site = site_;
    std::int64_t index = 0;
    WEFT_UNROLL
    for (int axis = Rank - 1; axis >= 0; --axis) {
      if (!holds(axis, position[axis])) site = site_ + axis, index = position[axis];
    }
    detail::cuda::report_thread(sink_, site, index);
  }

  T* data_;
  Byte* spare_;  ///< where an access that is out of range goes: for a read, the first element if there is one
  std::int64_t sizes_[Rank > 0 ? Rank : 1] = {};
  std::int64_t byte_strides_[Rank > 0 ? Rank : 1] = {};
  std::int64_t contiguous_size_ = 0;  ///< of a vector with no gaps
  detail::cuda::FaultSink sink_;
  int site_;
};

}  // namespace weft
