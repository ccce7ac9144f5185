// Implements the CUDA runtime functions, and the driver entry points, that weft and its tests call.
#include <sys/mman.h>

#include <cstring>
#include <stdexcept>
#include <string_view>

#include "model.hpp"

namespace cuda_mock {
namespace {

constexpr std::size_t device_memory_bytes = std::size_t{1} << 36;
constexpr unsigned max_threads_per_sm = 2048;

Model& get_model() {
  static auto& model = *new Model;
  return model;
}

/// Returns `function(model)`, with the model locked.
auto with_model(const auto& function) {
  const std::scoped_lock lock(get_model().mutex);
  return function(get_model());
}

cudaError_t catch_failure(const auto& function) {
  try {
    with_model(function);
    return cudaSuccess;
  } catch (const Failure& failure) {
    return failure.status;
  }
}

/// Only the runtime API sets the last error.
CUresult call_driver(const auto& function) { return static_cast<CUresult>(catch_failure(function)); }

cudaError_t call_runtime(const auto& function) {
  const cudaError_t status = catch_failure(function);
  if (status != cudaSuccess && status != cudaErrorNotReady) get_thread_state().last_error = status;
  return status;
}

void* allocate_memory(Model& model, const Allocation& allocation) {
  if (allocation.bytes > device_memory_bytes) throw Failure{cudaErrorMemoryAllocation};
  void* pointer =
      mmap(nullptr, allocation.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pointer == MAP_FAILED) throw Failure{cudaErrorMemoryAllocation};
  model.allocations[static_cast<const char*>(pointer)] = allocation;
  return pointer;
}

/// The address range stays reserved and inaccessible, so that a later access crashes the test.
void free_memory(Model& model, const void* pointer) {
  const auto found = model.allocations.find(static_cast<const char*>(pointer));
  if (found == model.allocations.end()) model.report_violation("free of an invalid pointer", cudaErrorInvalidValue);
  mprotect(const_cast<void*>(pointer), found->second.bytes, PROT_NONE);
  model.allocations.erase(found);
}

CUfunc_st& get_function(Model& model, const void* kernel) {
  CUctx_st& context = model.get_context();
  CUfunc_st*& function = context.functions[kernel];
  if (function == nullptr) function = model.create_resource<CUfunc_st>(context);
  function->kernel = kernel;
  return *function;
}

void launch_function(Model& model, const CUfunc_st& function, const cudaLaunchConfig_t& config, void** arguments) {
  CUstream_st& stream = model.resolve_stream(config.stream);
  if (stream.device != function.device) throw Failure{cudaErrorInvalidResourceHandle};
  if (std::cmp_greater(config.dynamicSmemBytes, function.max_dynamic_shared_bytes))
    throw Failure{cudaErrorInvalidValue};
  bool is_cooperative = false;
  unsigned cluster_size = 1;
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    is_cooperative |= config.attrs[i].id == cudaLaunchAttributeCooperative;
    if (config.attrs[i].id == cudaLaunchAttributeClusterDimension) cluster_size = config.attrs[i].val.clusterDim.x;
  }
  const unsigned block_count = config.gridDim.x * config.gridDim.y * config.gridDim.z;
  const unsigned block_size = config.blockDim.x * config.blockDim.y * config.blockDim.z;
  const unsigned available_sm_count = stream.green_context != nullptr ? stream.green_context->sm_count : sm_count;
  if (is_cooperative && block_count > available_sm_count * (max_threads_per_sm / block_size))
    throw Failure{cudaErrorCooperativeLaunchTooLarge};
  // As for a partition made with CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING.
  if (stream.green_context != nullptr && cluster_size > 2) throw Failure{cudaErrorInvalidClusterSize};
  if (!model.enqueue(stream, OperationKind::kernel, function.kernel)) return;
  Operation& operation = model.operations.back();
  operation.block_count = block_count;
  operation.cluster_size = cluster_size;
  operation.is_cooperative = is_cooperative;
  if (model.kernel_hook) model.kernel_hook(arguments);
}

CUresult get_current_context(CUcontext* context) {
  *context = get_thread_state().context_stack.back();
  return CUDA_SUCCESS;
}

CUresult get_context_id(CUcontext context, unsigned long long* id) {
  return call_driver([&](Model&) {
    if (context == nullptr) get_current_context(&context);
    if (context == nullptr) throw Failure{cudaErrorDeviceUninitialized};
    if (context->id == 0) throw Failure{cudaErrorContextIsDestroyed};
    *id = context->id;
  });
}

CUresult push_context(CUcontext context) {
  get_thread_state().context_stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult pop_context(CUcontext* context) {
  get_current_context(context);
  get_thread_state().context_stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult launch_kernel(const CUlaunchConfig* config, CUfunction function, void** arguments, void**) {
  return call_driver([&](Model& model) {
    // The two APIs' attributes have the same layout.
    const cudaLaunchConfig_t runtime_config{{config->gridDimX, config->gridDimY, config->gridDimZ},
                                            {config->blockDimX, config->blockDimY, config->blockDimZ},
                                            config->sharedMemBytes,
                                            config->hStream,
                                            reinterpret_cast<cudaLaunchAttribute*>(config->attrs),
                                            config->numAttrs};
    launch_function(model, model.validate(function, "function"), runtime_config, arguments);
  });
}

CUresult get_green_context(CUstream stream, CUgreenCtx* green_context) {
  return call_driver([&](Model& model) { *green_context = model.resolve_stream(stream).green_context; });
}

CUresult get_green_resource(CUgreenCtx green_context, CUdevResource* resource, CUdevResourceType type) {
  resource->type = type;
  resource->sm.smCount = green_context->sm_count;
  return CUDA_SUCCESS;
}

void* find_entry_point(std::string_view name) {
  if (name == "cuCtxGetCurrent") return reinterpret_cast<void*>(get_current_context);
  if (name == "cuCtxGetId") return reinterpret_cast<void*>(get_context_id);
  if (name == "cuCtxPushCurrent") return reinterpret_cast<void*>(push_context);
  if (name == "cuCtxPopCurrent") return reinterpret_cast<void*>(pop_context);
  if (name == "cuLaunchKernelEx") return reinterpret_cast<void*>(launch_kernel);
  if (name == "cuStreamGetGreenCtx") return reinterpret_cast<void*>(get_green_context);
  if (name == "cuGreenCtxGetDevResource") return reinterpret_cast<void*>(get_green_resource);
  return nullptr;
}

cudaStreamCaptureStatus get_capture_status(const CUstream_st& stream) {
  if (stream.capture == nullptr) return cudaStreamCaptureStatusNone;
  return stream.capture->is_invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

cudaError_t destroy_graph(CUgraph_st* graph) {
  std::vector<std::shared_ptr<void>> user_objects;  // released with the model unlocked
  return call_runtime([&](Model& model) {
    model.validate(graph, "graph").is_destroyed = true;
    user_objects.swap(graph->user_objects);
  });
}

}  // namespace

Operation get_last_operation(OperationKind kind) {
  return with_model([&](const Model& model) -> Operation {
    const auto found = std::ranges::find(model.operations.rbegin(), model.operations.rend(), kind, &Operation::kind);
    if (found == model.operations.rend()) throw std::logic_error("no operation of this kind has been queued");
    return *found;
  });
}

bool is_ordered(const Operation& first, const Operation& second) {
  return with_model([&](const Model& model) {
    return model.operations[second.index - 1].clock.contains(model.operations[first.index - 1].stream, first.index);
  });
}

bool is_complete(const Operation& operation) {
  return with_model([&](const Model& model) {
    return model.host_clock.contains(model.operations[operation.index - 1].stream, operation.index);
  });
}

cudaError_t launch_raw_kernel(cudaStream_t stream) {
  return call_runtime([&](Model& model) { model.enqueue(model.resolve_stream(stream), OperationKind::kernel); });
}

void set_kernel_hook(std::function<void(void**)> hook) {
  with_model([&](Model& model) { model.kernel_hook = std::move(hook); });
}

void set_queries_pending(bool pending) {
  with_model([&](Model& model) { model.queries_pending = pending; });
}

void set_sticky_error(cudaError_t status) {
  with_model([&](Model& model) { model.sticky_error = status; });
}

cudaStream_t create_green_stream(int partition_sm_count) {
  return with_model([&](Model& model) {
    const auto green_context = std::make_shared<CUgreenCtx_st>(CUgreenCtx_st{partition_sm_count});
    model.resources.push_back(green_context);
    CUstream_st* stream = model.create_stream(model.get_context(), false);
    stream->green_context = green_context.get();
    return stream;
  });
}

bool is_initialized(int device) {
  return with_model([&](const Model& model) { return model.contexts[device].id != 0; });
}

bool is_allocated(const void* pointer) {
  return with_model([&](const Model& model) { return model.find_allocation(pointer) != nullptr; });
}

std::vector<std::string> take_violations() {
  return with_model([](Model& model) { return std::exchange(model.violations, {}); });
}

}  // namespace cuda_mock

using namespace cuda_mock;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage, readability-non-const-parameter)
extern "C" {

// The code that nvcc generates calls these. weft does not launch with <<<...>>>, which needs the last four.
void** __cudaRegisterFatBinary(void*) {
  static void* handle = nullptr;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
char __cudaInitModule(void**) { return 1; }
cudaError_t __cudaPopCallConfiguration() { return cudaErrorNotSupported; }
cudaError_t __cudaGetKernel() { return cudaErrorNotSupported; }
cudaError_t __cudaLaunchKernel() { return cudaErrorNotSupported; }
cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t) { return cudaErrorNotSupported; }

// Errors and versions

cudaError_t cudaGetLastError() { return std::exchange(get_thread_state().last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return get_thread_state().last_error; }
const char* cudaGetErrorString(cudaError_t) { return "the mock refused the call"; }

const char* cudaGetErrorName(cudaError_t status) {
  thread_local std::string name;
  return (name = "status " + std::to_string(status)).c_str();
}

cudaError_t cudaDriverGetVersion(int* version) { return *version = CUDA_VERSION, cudaSuccess; }

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** entry, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  return *entry = find_entry_point(name), cudaSuccess;
}

// Devices

cudaError_t cudaGetDeviceCount(int* count) { return *count = device_count, cudaSuccess; }

cudaError_t cudaGetDevice(int* device) {
  const CUctx_st* context = get_thread_state().context_stack.back();
  return *device = context != nullptr ? context->device : 0, cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return call_runtime([&](Model& model) {
    if (device < 0 || device >= device_count) throw Failure{cudaErrorInvalidDevice};
    get_thread_state().context_stack.back() = &model.contexts[device];
    model.get_context();
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  const std::map<cudaDeviceAttr, int> attributes{{cudaDevAttrComputeCapabilityMajor, 9},
                                                 {cudaDevAttrComputeCapabilityMinor, 0},
                                                 {cudaDevAttrMultiProcessorCount, sm_count},
                                                 {cudaDevAttrMaxSharedMemoryPerBlockOptin, 227 << 10},
                                                 {cudaDevAttrMaxSharedMemoryPerMultiprocessor, 228 << 10},
                                                 {cudaDevAttrReservedSharedMemoryPerBlock, 1 << 10},
                                                 {cudaDevAttrL2CacheSize, 50 << 20},
                                                 {cudaDevAttrPageableMemoryAccess, 0}};
  return call_runtime([&](Model& model) {
    if (!attributes.contains(attribute)) model.report_violation("unmodelled device attribute", cudaErrorInvalidValue);
    *value = attributes.at(attribute);
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
  return call_runtime([&](Model& model) { model.peer_access.emplace(model.get_context().device, peer); });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return call_runtime([&](Model& model) { model.peer_access.erase({model.get_context().device, peer}); });
}

/// The context keeps its handle and stays current. Allocations from pools survive.
cudaError_t cudaDeviceReset() {
  return call_runtime([](Model& model) {
    CUctx_st& context = model.get_context();
    for (const auto& [pointer, allocation] : std::map(model.allocations)) {
      if (allocation.device == context.device && !allocation.is_from_pool) free_memory(model, pointer);
    }
    context = {context.device, 0, nullptr, {}, {}};
  });
}

// Streams and events

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call_runtime(
      [&](Model& model) { *stream = model.create_stream(model.get_context(), flags != cudaStreamNonBlocking); });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call_runtime([&](Model& model) { model.validate(stream, "stream").is_destroyed = true; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call_runtime([&](Model& model) { model.synchronize(model.get_pending_work(model.resolve_stream(stream))); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return call_runtime([&](Model& model) { model.query(model.get_pending_work(model.resolve_stream(stream))); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned) {
  return call_runtime([&](Model& model) {
    CUstream_st& stream = model.resolve_stream(handle);
    if (stream.capture != nullptr) {  // the mock has no captured events
      stream.capture->is_invalidated = true;
      throw Failure{cudaErrorStreamCaptureIsolation};
    }
    stream.clock.merge(model.validate(event, "event").clock);
    model.enqueue(stream, OperationKind::event_wait);
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return call_runtime([&](Model& model) { *event = model.create_resource<CUevent_st>(model.get_context()); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call_runtime([&](Model& model) { model.validate(event, "event").is_destroyed = true; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return call_runtime([&](Model& model) {
    CUstream_st& stream = model.resolve_stream(handle);
    if (model.validate(event, "event").device != stream.device)
      model.report_violation("event recorded on a stream of another device", cudaErrorInvalidResourceHandle);
    if (model.enqueue(stream, OperationKind::event_record)) event->clock = stream.clock;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call_runtime([&](Model& model) { model.synchronize(model.validate(event, "event").clock); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call_runtime([&](Model& model) { model.query(model.validate(event, "event").clock); });
}

// Memory

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return call_runtime([&](Model& model) {
    const auto created = std::make_shared<CUmemPoolHandle_st>(CUmemPoolHandle_st{properties->location.id});
    model.resources.push_back(created);
    *pool = created.get();
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaErrorNotSupported; }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaSuccess; }

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t handle) {
  return call_runtime([&](Model& model) {
    CUstream_st& stream = model.resolve_stream(handle);
    *pointer = allocate_memory(model, {bytes, cudaMemoryTypeDevice, pool->device, true});
    if (!model.enqueue(stream, OperationKind::allocate, *pointer)) stream.capture->unfreed_allocations.insert(*pointer);
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle) {
  return call_runtime([&](Model& model) {
    CUstream_st& stream = model.resolve_stream(handle);
    if (model.enqueue(stream, OperationKind::free, pointer))
      free_memory(model, pointer);
    else if (stream.capture->unfreed_allocations.erase(pointer) == 0)
      model.report_violation("captured free of memory that the graph did not allocate", cudaErrorInvalidValue);
  });
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return call_runtime([&](Model& model) {
    *pointer = allocate_memory(model, {bytes, cudaMemoryTypeDevice, model.get_context().device, false});
  });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) {
  return call_runtime([&](Model& model) {
    *pointer = allocate_memory(model, {bytes, cudaMemoryTypeHost, model.get_context().device, false});
  });
}

cudaError_t cudaFree(void* pointer) {
  return call_runtime([&](Model& model) { free_memory(model, pointer); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  return call_runtime([&](Model& model) {
    if (model.enqueue(model.resolve_stream(stream), OperationKind::copy, to)) std::memmove(to, from, bytes);
  });
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  return call_runtime([&](Model& model) {
    if (model.enqueue(model.resolve_stream(stream), OperationKind::fill, to)) std::memset(to, byte, bytes);
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return call_runtime([&](Model& model) {
    *attributes = {};
    const Allocation* allocation = model.find_allocation(pointer);
    if (allocation == nullptr) return;
    const int device = model.get_context().device;
    attributes->type = allocation->type;
    attributes->device = allocation->device;
    if (allocation->type == cudaMemoryTypeHost || allocation->device == device ||
        model.peer_access.contains({device, allocation->device}))
      attributes->devicePointer = const_cast<void*>(pointer);
  });
}

// Kernels

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return call_runtime([&](Model& model) {
    *attributes = {};
    attributes->maxThreadsPerBlock = 1024;
    attributes->ptxVersion = 90;
    attributes->maxDynamicSharedSizeBytes = get_function(model, kernel).max_dynamic_shared_bytes;
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return call_runtime([&](Model& model) {
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize)
      get_function(model, kernel).max_dynamic_shared_bytes = value;
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* kernel) {
  return call_runtime([&](Model& model) { *function = &get_function(model, kernel); });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  return call_runtime([&](Model& model) { launch_function(model, get_function(model, kernel), *config, arguments); });
}

// Graphs

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return std::swap(*mode, get_thread_state().capture_mode), cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode) {
  return call_runtime([&](Model& model) {
    CUstream_st& stream = model.resolve_stream(handle);
    if (stream.capture != nullptr) throw Failure{cudaErrorIllegalState};
    stream.capture = model.create_resource<CUgraph_st>(model.contexts[stream.device]);
    stream.capture->capture_id = ++model.last_id;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return call_runtime([&](Model& model) {
    *graph = nullptr;
    CUgraph_st* captured = std::exchange(model.resolve_stream(handle).capture, nullptr);
    if (captured == nullptr) throw Failure{cudaErrorIllegalState};
    if (captured->is_invalidated) throw Failure{cudaErrorStreamCaptureInvalidated};
    *graph = captured;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call_runtime([&](Model& model) { *status = get_capture_status(model.resolve_stream(stream)); });
}

#if CUDART_VERSION >= 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t**, const cudaGraphEdgeData**, size_t*) {
#else
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t**, size_t*) {
#endif
  return call_runtime([&](Model& model) {
    const CUstream_st& stream = model.resolve_stream(handle);
    *status = get_capture_status(stream);
    if (*status != cudaStreamCaptureStatusActive) return;
    if (id != nullptr) *id = stream.capture->capture_id;
    if (graph != nullptr) *graph = stream.capture;
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t*, size_t* count) {
  return call_runtime([&](Model& model) { *count = model.validate(graph, "graph").node_count; });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return call_runtime([&](Model& model) {
    *executable = model.create_resource<CUgraphExec_st>(model.get_context());
    static_cast<CUgraph_st&>(**executable) = model.validate(graph, "graph");
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return call_runtime([&](Model& model) {
    if (std::exchange(model.validate(executable, "graph").was_launched, true) &&
        !executable->unfreed_allocations.empty())
      throw Failure{cudaErrorInvalidValue};
    model.enqueue(model.resolve_stream(stream), OperationKind::graph_launch);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy_graph(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy_graph(executable); }

/// Models one reference, which cudaGraphRetainUserObject moves to a graph.
cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer, cudaHostFn_t destroy, unsigned, unsigned) {
  return *object = new CUuserObject_st{{pointer, destroy}}, cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned, unsigned) {
  const std::unique_ptr<CUuserObject_st> owner(object);
  return call_runtime([&](Model& model) { model.validate(graph, "graph").user_objects.push_back(owner->reference); });
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage, readability-non-const-parameter)
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
