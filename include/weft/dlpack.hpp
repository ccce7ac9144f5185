// Shares tensors with other libraries through DLPack 1.x, without a copy.
#pragma once

#include "weft/core/prologue.inc"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "weft/core/dtype.hpp"
#include "weft/weft.hpp"

namespace weft {
namespace detail::dlpack {

/// DLPack's structure, or the one without a version or flags that libraries used before 1.0.
template <class M>
concept Managed = OneOf<M, DLManagedTensorVersioned, DLManagedTensor>;

template <class M>
concept Versioned = std::same_as<M, DLManagedTensorVersioned>;

inline DLDevice current_device(cpu, const Where&) { return {kDLCPU, 0}; }

#ifdef __CUDACC__
inline DLDevice current_device(gpu, const Where& where) {
  return {kDLCUDA, cuda::get_device_index(cuda::get_current_stream(where))};
}
#else
DLDevice current_device(gpu, const Where&);  // so that the rule's error is the only one
#endif

inline bool can_reach(DLDevice from, DLDevice to) {
  if (to.device_type == kDLCUDAManaged) return true;
  if (from.device_type == kDLCPU) return to.device_type == kDLCPU || to.device_type == kDLCUDAHost;
  return to.device_type == kDLCUDA && to.device_id == from.device_id;
}

inline std::string name_of(DLDevice device) {
  if (device.device_type == kDLCUDA) return text("GPU ", device.device_id);
  return device.device_type == kDLCPU ? "the CPU" : text("a device of DLPack type ", int{device.device_type});
}

/// What a consumer holds.
template <class M>
struct Export {
  Ref<Storage> storage;
  M managed;
  int64_t sizes[max_rank]{}, strides[max_rank]{};
};

/// Holds a producer's tensor for as long as weft uses it.
template <class M>
class Import final : public Counted {
 public:
  explicit Import(M* managed) : managed_(managed) {}
  ~Import() override {
    if (managed_->deleter != nullptr) managed_->deleter(managed_);
  }

 private:
  M* managed_;
};

}  // namespace detail::dlpack

/// Shares a tensor or view with a consumer, who must call the deleter once. Waits for the work queued on its elements.
template <detail::dlpack::Managed M = DLManagedTensorVersioned, class A, class Build = detail::ThisBuild>
  requires detail::Array<std::remove_cvref_t<A>>
[[nodiscard]] M* to_dlpack(A&& array, detail::Where where = detail::Where::current()) {
  using Array = std::remove_reference_t<A>;
  using Device = Array::device_type;
  using T = Array::value_type;
  using Export = detail::dlpack::Export<M>;
  detail::rule::compiled_by_nvcc<detail::builds<Device, Build>>();
  detail::rule::writable<detail::dlpack::Versioned<M> || detail::Writable<Array>>();  // only a flag could protect it

  array.expr().check(where);
  detail::before_host_read(where);
  T* data = const_cast<T*>(array.data(where));
  const DLDevice device = detail::dlpack::current_device(Device{}, where);
  if constexpr (std::same_as<Device, gpu>) synchronize(where);

  auto* shared = new Export();
  shared->storage = window_of(array).source.storage;
  for (int axis = 0; axis != Array::rank; ++axis) {
    shared->sizes[axis] = array.size(axis);
    shared->strides[axis] = array.stride(axis);
  }
  M& managed = shared->managed;
  const DLDataType type{detail::dtype_of<T>.kind, 8 * sizeof(T), 1};
  managed.dl_tensor = {
      array.numel() > 0 ? data : nullptr, device, Array::rank, type, shared->sizes, shared->strides, 0};
  managed.manager_ctx = shared;
  managed.deleter = [](M* self) { delete static_cast<Export*>(self->manager_ctx); };
  if constexpr (detail::dlpack::Versioned<M>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = detail::Writable<Array> ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY;
  }
  return &managed;
}

/// A view of a producer's tensor, which must be ready on the current stream; `const T` makes it read-only. This takes
/// ownership even if it throws. The deleter runs once the last view has gone and the work queued on it has finished.
template <detail::DeviceTag Device, int Rank, class T = float, detail::dlpack::Managed M,
          class Build = detail::ThisBuild>
[[nodiscard]] View<Device, Rank, T> from_dlpack(M* managed, detail::Where where = detail::Where::current()) {
  detail::rule::compiled_by_nvcc<detail::builds<Device, Build>>();
  const auto refuse = [&](const auto&... cause) { throw Error(where, detail::text("from_dlpack: ", cause...)); };
  if (managed == nullptr) refuse("the pointer is null");
  const detail::Ref<detail::Counted> lender(new detail::dlpack::Import(managed));
  if constexpr (detail::dlpack::Versioned<M>) {
    if (managed->version.major != DLPACK_MAJOR_VERSION)
      refuse("the tensor has major version ", managed->version.major, ", not ", DLPACK_MAJOR_VERSION);
    if (!std::is_const_v<T> && (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
      refuse("the tensor is read-only: ask for a const element type");
  }

  const DLTensor& tensor = managed->dl_tensor;
  const DLDevice device = detail::dlpack::current_device(Device{}, where);
  if (!detail::dlpack::can_reach(device, tensor.device)) {
    refuse("the tensor is on ", detail::dlpack::name_of(tensor.device), ", but the view would be on ",
           detail::dlpack::name_of(device));
  }
  const detail::Dtype type{static_cast<detail::Dtype::Kind>(tensor.dtype.code), tensor.dtype.bits / 8};
  constexpr detail::Dtype expected = detail::dtype_of<std::remove_const_t<T>>;
  if (tensor.dtype.lanes != 1 || tensor.dtype.bits % 8 != 0) refuse("the tensor's elements are vectors or part bytes");
  if (type != expected) refuse("the tensor holds ", type, ", but ", expected, " was asked for");
  if (tensor.ndim != Rank) {
    throw ShapeError(where,
                     detail::text("from_dlpack: the tensor has rank ", tensor.ndim, ", but ", Rank, " was asked for"));
  }
  if (Rank > 0 && tensor.shape == nullptr) refuse("the tensor's shape is null");

  const Shape<Rank> shape = detail::shape_at<Rank>(tensor.shape);
  T* data =
      tensor.data == nullptr ? nullptr : reinterpret_cast<T*>(static_cast<char*>(tensor.data) + tensor.byte_offset);
  std::array<std::int64_t, Rank> strides{};
  if (tensor.strides != nullptr) std::ranges::copy_n(tensor.strides, Rank, strides.begin());
  auto result =
      tensor.strides != nullptr ? view<Device>(data, shape, strides, where) : view<Device>(data, shape, where);
  window_of(result).source.storage->lender = lender;
  return result;
}

}  // namespace weft

#include "weft/core/epilogue.inc"
