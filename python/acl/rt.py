"""Devices, contexts, streams, events and memory. Each function is the aclrt call that it names."""

from ctypes import byref, c_float, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Tuple

from ._library import call, get

# Devices


def get_device_count() -> Tuple[int, int]:
    return get("aclrtGetDeviceCount", c_uint32)


def set_device(device_id: int) -> int:
    return call("aclrtSetDevice", c_int32(device_id))


def get_device() -> Tuple[int, int]:
    return get("aclrtGetDevice", c_int32)


def reset_device(device_id: int) -> int:
    return call("aclrtResetDevice", c_int32(device_id))


def reset_device_force(device_id: int) -> int:
    return call("aclrtResetDeviceForce", c_int32(device_id))


def synchronize_device() -> int:
    return call("aclrtSynchronizeDevice")


def synchronize_device_with_timeout(timeout: int) -> int:
    return call("aclrtSynchronizeDeviceWithTimeout", c_int32(timeout))


def get_run_mode() -> Tuple[int, int]:
    return get("aclrtGetRunMode", c_int32)


def device_can_access_peer(device_id: int, peer_device_id: int) -> Tuple[int, int]:
    return get("aclrtDeviceCanAccessPeer", c_int32, c_int32(device_id), c_int32(peer_device_id), first=True)


def device_enable_peer_access(peer_device_id: int, flags: int) -> int:
    return call("aclrtDeviceEnablePeerAccess", c_int32(peer_device_id), c_uint32(flags))


def device_disable_peer_access(peer_device_id: int) -> int:
    return call("aclrtDeviceDisablePeerAccess", c_int32(peer_device_id))


def set_op_wait_timeout(timeout: int) -> int:
    return call("aclrtSetOpWaitTimeout", c_uint32(timeout))


def set_op_execute_time_out(timeout: int) -> int:
    return call("aclrtSetOpExecuteTimeOut", c_uint32(timeout))


# Contexts


def create_context(device_id: int) -> Tuple[int, int]:
    return get("aclrtCreateContext", c_void_p, c_int32(device_id), first=True)


def destroy_context(context: int) -> int:
    return call("aclrtDestroyContext", c_void_p(context))


def set_context(context: int) -> int:
    return call("aclrtSetCurrentContext", c_void_p(context))


def get_context() -> Tuple[int, int]:
    return get("aclrtGetCurrentContext", c_void_p)


# Streams. 0 is the default stream.


def create_stream() -> Tuple[int, int]:
    return get("aclrtCreateStream", c_void_p)


def create_stream_with_config(priority: int, flag: int) -> Tuple[int, int]:
    return get("aclrtCreateStreamWithConfig", c_void_p, c_uint32(priority), c_uint32(flag), first=True)


def destroy_stream(stream: int) -> int:
    return call("aclrtDestroyStream", c_void_p(stream))


def destroy_stream_force(stream: int) -> int:
    return call("aclrtDestroyStreamForce", c_void_p(stream))


def synchronize_stream(stream: int) -> int:
    return call("aclrtSynchronizeStream", c_void_p(stream))


def synchronize_stream_with_timeout(stream: int, timeout: int) -> int:
    return call("aclrtSynchronizeStreamWithTimeout", c_void_p(stream), c_int32(timeout))


def stream_query(stream: int) -> Tuple[int, int]:
    return get("aclrtStreamQuery", c_int32, c_void_p(stream))


def stream_wait_event(stream: int, event: int) -> int:
    return call("aclrtStreamWaitEvent", c_void_p(stream), c_void_p(event))


def set_stream_failure_mode(stream: int, mode: int) -> int:
    return call("aclrtSetStreamFailureMode", c_void_p(stream), c_uint64(mode))


# Events


def create_event() -> Tuple[int, int]:
    return get("aclrtCreateEvent", c_void_p)


def create_event_with_flag(flag: int) -> Tuple[int, int]:
    return get("aclrtCreateEventWithFlag", c_void_p, c_uint32(flag), first=True)


def create_event_ex_with_flag(flag: int) -> Tuple[int, int]:
    return get("aclrtCreateEventExWithFlag", c_void_p, c_uint32(flag), first=True)


def destroy_event(event: int) -> int:
    return call("aclrtDestroyEvent", c_void_p(event))


def record_event(event: int, stream: int) -> int:
    return call("aclrtRecordEvent", c_void_p(event), c_void_p(stream))


def reset_event(event: int, stream: int) -> int:
    return call("aclrtResetEvent", c_void_p(event), c_void_p(stream))


def synchronize_event(event: int) -> int:
    return call("aclrtSynchronizeEvent", c_void_p(event))


def synchronize_event_with_timeout(event: int, timeout: int) -> int:
    return call("aclrtSynchronizeEventWithTimeout", c_void_p(event), c_int32(timeout))


def query_event_status(event: int) -> Tuple[int, int]:
    return get("aclrtQueryEventStatus", c_int32, c_void_p(event))


def query_event_wait_status(event: int) -> Tuple[int, int]:
    return get("aclrtQueryEventWaitStatus", c_int32, c_void_p(event))


def event_elapsed_time(start: int, end: int) -> Tuple[float, int]:
    milliseconds = c_float()
    status = call("aclrtEventElapsedTime", byref(milliseconds), c_void_p(start), c_void_p(end))
    return milliseconds.value, status


# Memory


def malloc(size: int, policy: int) -> Tuple[int, int]:
    return get("aclrtMalloc", c_void_p, c_size_t(size), c_int32(policy), first=True)


def malloc_align32(size: int, policy: int) -> Tuple[int, int]:
    return get("aclrtMallocAlign32", c_void_p, c_size_t(size), c_int32(policy), first=True)


def malloc_cached(size: int, policy: int) -> Tuple[int, int]:
    return get("aclrtMallocCached", c_void_p, c_size_t(size), c_int32(policy), first=True)


def free(dev_ptr: int) -> int:
    return call("aclrtFree", c_void_p(dev_ptr))


def malloc_host(size: int) -> Tuple[int, int]:
    return get("aclrtMallocHost", c_void_p, c_size_t(size), first=True)


def free_host(host_ptr: int) -> int:
    return call("aclrtFreeHost", c_void_p(host_ptr))


def get_mem_info(attr: int) -> Tuple[int, int, int]:
    """The free bytes, all the bytes, and the status."""
    unused, total = c_size_t(), c_size_t()
    status = call("aclrtGetMemInfo", c_int32(attr), byref(unused), byref(total))
    return unused.value, total.value, status


def memcpy(dst: int, dest_max: int, src: int, count: int, kind: int) -> int:
    return call("aclrtMemcpy", c_void_p(dst), c_size_t(dest_max), c_void_p(src), c_size_t(count), c_int32(kind))


def memcpy_async(dst: int, dest_max: int, src: int, count: int, kind: int, stream: int) -> int:
    return call(
        "aclrtMemcpyAsync",
        c_void_p(dst),
        c_size_t(dest_max),
        c_void_p(src),
        c_size_t(count),
        c_int32(kind),
        c_void_p(stream),
    )


def memcpy2d(dst: int, dpitch: int, src: int, spitch: int, width: int, height: int, kind: int) -> int:
    sides = c_void_p(dst), c_size_t(dpitch), c_void_p(src), c_size_t(spitch)
    return call("aclrtMemcpy2d", *sides, c_size_t(width), c_size_t(height), c_int32(kind))


def memcpy2d_async(
    dst: int, dpitch: int, src: int, spitch: int, width: int, height: int, kind: int, stream: int
) -> int:
    sides = c_void_p(dst), c_size_t(dpitch), c_void_p(src), c_size_t(spitch)
    return call("aclrtMemcpy2dAsync", *sides, c_size_t(width), c_size_t(height), c_int32(kind), c_void_p(stream))


def memset(dev_ptr: int, max_count: int, value: int, count: int) -> int:
    return call("aclrtMemset", c_void_p(dev_ptr), c_size_t(max_count), c_int32(value), c_size_t(count))


def memset_async(dev_ptr: int, max_count: int, value: int, count: int, stream: int) -> int:
    return call(
        "aclrtMemsetAsync", c_void_p(dev_ptr), c_size_t(max_count), c_int32(value), c_size_t(count), c_void_p(stream)
    )
