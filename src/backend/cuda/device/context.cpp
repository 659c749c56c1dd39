#include "backend/cuda/device/context.h"

namespace foothill::cuda {

template <class T, class Release>
std::shared_ptr<T> Context::owned(T* object, Release release) const {
  return {object, [context = *this, release](T* done) { release(context.enter(), done); }};
}

std::shared_ptr<CUstream_st> Context::make_stream() const {
  CUstream_st* stream = nullptr;
  enter()->create_stream(&stream, kNonBlockingStream);
  return owned(stream, [](const Scope& driver, CUstream_st* done) { driver->destroy_stream.attempt(done); });
}

std::shared_ptr<CUevent_st> Context::make_event(unsigned flags) const {
  CUevent_st* event = nullptr;
  enter()->create_event(&event, flags);
  return owned(event, [](const Scope& driver, CUevent_st* done) { driver->destroy_event.attempt(done); });
}

std::shared_ptr<std::byte> Context::device_memory(size_t bytes) const {
  Address start = 0;
  enter()->allocate(&start, bytes);
  return owned(reinterpret_cast<std::byte*>(start),
               [](const Scope& driver, std::byte* done) { driver->free.attempt(address_of(done)); });
}

std::shared_ptr<std::byte> Context::pinned_memory(size_t bytes) const {
  void* start = nullptr;
  enter()->allocate_pinned(&start, bytes, kPortableAllocation);
  return owned(static_cast<std::byte*>(start),
               [](const Scope& driver, std::byte* done) { driver->free_pinned.attempt(done); });
}

std::shared_ptr<CUmod_st> Context::load_module(const void* image) const {
  CUmod_st* module = nullptr;
  enter()->load_module(&module, image);
  return owned(module, [](const Scope& driver, CUmod_st* done) { driver->unload_module.attempt(done); });
}

std::shared_ptr<CUgraphExec_st> Context::instantiate(CUgraph_st* graph) const {
  CUgraphExec_st* instance = nullptr;
  enter()->instantiate_graph(&instance, graph, 0);
  return owned(instance, [](const Scope& driver, CUgraphExec_st* done) { driver->destroy_instance.attempt(done); });
}

}  // namespace foothill::cuda
