"""The module acl as a program uses it, and msprof on what the profiler makes of that."""

import ctypes
import json
import subprocess
import tempfile
import time
from pathlib import Path

import acl
from acl import rt

HOST_TO_DEVICE, DEVICE_TO_HOST, HBM = 1, 2, 1


def succeed(*statuses):
    assert not any(statuses), acl.get_recent_err_msg()


def result(answer):
    succeed(answer[-1])
    return answer[0]


assert acl.get_soc_name() == "Ascend910B3"
assert rt.get_device()[1] == 107002 and acl.get_recent_err_msg() is None
succeed(acl.init(), rt.set_device(0))
assert rt.get_device() == (0, 0) and rt.get_device_count() == (1, 0) and rt.get_run_mode() == (1, 0)
assert rt.malloc(0, 0) == (0, 100000) and "size is 0" in acl.get_recent_err_msg()
default, context = result(rt.get_context()), result(rt.create_context(0))
assert default != context == result(rt.get_context())

free, total, status = rt.get_mem_info(HBM)
device, host, stream = result(rt.malloc(64, 0)), result(rt.malloc_host(8)), result(rt.create_stream())
assert status == 0 and rt.get_mem_info(HBM)[0] < free <= total
start, end = result(rt.create_event()), result(rt.create_event_ex_with_flag(9))
text = b"a\0cdefgh"
succeed(rt.memcpy(device, 64, acl.util.bytes_to_ptr(text), 8, HOST_TO_DEVICE))

library = ctypes.CDLL("libmsprofiler.so")
library.aclprofCreateConfig.restype = ctypes.c_void_p
devices = (ctypes.c_uint32 * 1)(0)
config = ctypes.c_void_p(library.aclprofCreateConfig(devices, 1, 0xFF, None, ctypes.c_uint64(3)))
with tempfile.TemporaryDirectory() as folder:
    succeed(library.aclprofInit(folder.encode(), ctypes.c_size_t(len(folder))), library.aclprofStart(config))
    succeed(rt.record_event(start, stream), rt.memset_async(device + 6, 2, ord("z"), 2, stream))
    succeed(rt.memcpy_async(host, 8, device, 8, DEVICE_TO_HOST, stream), rt.record_event(end, stream))
    succeed(rt.synchronize_stream(stream), library.aclprofStop(config))
    succeed(library.aclprofDestroyConfig(config), library.aclprofFinalize())
    subprocess.run(["msprof", "--export=on", f"--output={folder}"], check=True)
    # PyTorch's plug-in must see a table while msprof runs, and looks every 0.1 s.
    [table] = Path(folder).glob("PROF_*/*/op_summary_*.csv")
    assert time.time() - table.stat().st_mtime > 0.2
    [timeline] = Path(folder).glob("PROF_*/*/msprof_*.json")
    tasks = [event["name"] for event in json.loads(timeline.read_text()) if "Task Type" in event.get("args", {})]
assert tasks == ["aclrtRecordEvent", "aclrtMemsetAsync", "aclrtMemcpyAsync", "aclrtRecordEvent"], tasks

assert acl.util.ptr_to_bytes(host, 8) == b"a\0cdefzz"
assert rt.query_event_status(end) == (1, 0) and rt.stream_query(stream) == (0, 0)
assert result(rt.event_elapsed_time(start, end)) > 0
succeed(rt.memcpy2d(host, 1, device, 2, 1, 4, DEVICE_TO_HOST))
assert acl.util.ptr_to_bytes(host, 4) == b"acez"
succeed(rt.destroy_event(start), rt.destroy_event(end), rt.destroy_stream(stream), rt.free(device), rt.free_host(host))
succeed(rt.set_context(default), rt.destroy_context(context), rt.reset_device(0), acl.finalize())
