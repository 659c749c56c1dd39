#!/usr/bin/env python3
"""Exports what Foothill's profiler has collected: a timeline in Chrome's trace format, and tables of the tasks."""

import argparse
import csv
import json
import sys
import time
from pathlib import Path
from typing import Any, Dict, Iterable, Iterator, List, Sequence, Tuple

Span = Dict[str, Any]  # a line of spans.jsonl. Its times are nanoseconds since 1970
Event = Dict[str, Any]
Interval = Tuple[int, int]

# The folders, files, processes and columns have the names that PyTorch's plug-in reads.
SPANS = "host/data/spans.jsonl"
OUTPUT = "mindstudio_profiler_output"
KERNEL_TYPES = {"operator": "AI_CORE", "fused": "AI_CORE", "kernel": "AI_CORE", "collective": "COMMUNICATION"}
OTHER_TYPES = {"copy": "MEMCPY_ASYNC", "fill": "MEMSET_ASYNC", "event": "EVENT_RECORD", "replay": "MODEL_EXECUTE"}
# The plug-in looks for the tables ten times a second, and drops the profile if this program ends before it sees one.
SECONDS_AFTER_EXPORT = 1


def microseconds(nanoseconds: int) -> str:
    """As text, since a float cannot hold a date to the nanosecond."""
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def duration(span: Span) -> float:
    return int(span["end"] - span["start"]) / 1000


def task_type(span: Span) -> str:
    return KERNEL_TYPES.get(span["category"]) or OTHER_TYPES.get(span["category"], "WAIT")


def whole_event(name: str, process: int, thread: int, start: int, end: int, details: Dict[str, Any]) -> Event:
    times = {"ts": microseconds(start), "dur": (end - start) / 1000}
    return {"ph": "X", "name": name, "pid": process, "tid": thread, **times, "args": details}


def names(process: int, name: str, label: str, threads: Dict[int, str]) -> Iterator[Event]:
    yield {"ph": "M", "name": "process_name", "pid": process, "tid": 0, "args": {"name": name}}
    yield {"ph": "M", "name": "process_labels", "pid": process, "tid": 0, "args": {"labels": label}}
    for thread, text in threads.items():
        yield {"ph": "M", "name": "thread_name", "pid": process, "tid": thread, "args": {"name": text}}


def task_events(task: Span, number: int, process: int, host: int) -> Iterator[Event]:
    details = {"Task Type": task_type(task), **{key: task[key] for key in ("calls", "kinds", "bytes") if task[key]}}
    yield whole_event(task["name"], process, task["stream"], task["start"], task["end"], details)
    # The plug-in follows this arrow back to its own operator, and adds up the times. A replay's tasks have their own.
    if task["thread"] and task["category"] != "replay":
        arrow = {"name": f"HostToDevice{number}", "cat": "HostToDevice", "id": number, "bp": "e"}
        yield whole_event("AscendCL@" + task["name"], host, task["thread"], task["queued"], task["queued"], {})
        yield {**arrow, "ph": "s", "pid": host, "tid": task["thread"], "ts": microseconds(task["queued"])}
        yield {**arrow, "ph": "f", "pid": process, "tid": task["stream"], "ts": microseconds(task["start"])}


def covered(tasks: Iterable[Span], kinds: Sequence[str]) -> List[Interval]:
    """The times at which some task of these types was running."""
    intervals: List[Interval] = []
    for start, end in sorted((task["start"], task["end"]) for task in tasks if task_type(task) in kinds):
        if intervals and start <= intervals[-1][1]:
            intervals[-1] = intervals[-1][0], max(end, intervals[-1][1])
        else:
            intervals.append((start, end))
    return intervals


def without(wholes: List[Interval], parts: List[Interval]) -> Iterator[Interval]:
    """Each part lies in one of the wholes, and both lists are in order."""
    rest = parts[::-1]
    for start, end in wholes:
        while rest and rest[-1][1] <= end:
            part = rest.pop()
            yield start, part[0]
            start = part[1]
        yield start, end


def overlap_events(tasks: List[Span], process: int, label: str) -> Iterator[Event]:
    computing, busy = covered(tasks, ["AI_CORE"]), covered(tasks, ["AI_CORE", "COMMUNICATION"])
    rows: Dict[str, Iterable[Interval]] = {
        "Computing": computing,
        "Communication": covered(tasks, ["COMMUNICATION"]),
        "Communication(Not Overlapped)": without(busy, computing),
        "Free": without([(busy[0][0], busy[-1][1])] if busy else [], busy),
    }
    yield from names(process, "Overlap Analysis", label, dict(enumerate(rows)))
    for row, (name, intervals) in enumerate(rows.items()):
        yield from (whole_event(name, process, row, start, end, {}) for start, end in intervals if start < end)


def timeline(spans: List[Span], pid: int) -> Iterator[Event]:
    host = pid << 8  # and the numbers after it, so that no row is taken for the process's own or another rank's
    threads = {span["thread"]: f"Thread {span['thread']}" for span in spans if span["thread"]}
    yield from names(host, "CANN", "CPU", threads)
    for device in sorted({span["device"] for span in spans} - {-1}):
        tasks = [span for span in spans if span["device"] == device]
        streams = {task["stream"]: f"Stream {task['stream']}" for task in tasks}
        yield from names(host + 2 * device + 1, "Ascend Hardware", f"NPU {device}", streams)
        yield from overlap_events(tasks, host + 2 * device + 2, f"NPU {device}")
    for number, span in enumerate(spans, 1):
        if span["device"] < 0:
            yield whole_event("AscendCL@" + span["name"], host, span["thread"], span["start"], span["end"], {})
        else:
            yield from task_events(span, number, host + 2 * span["device"] + 1, host)


def summary(kernels: List[Span]) -> Iterator[Sequence[object]]:
    times = "Task Start Time(us)", "Task Duration(us)", "Task Wait Time(us)"
    yield ("Device_id", "Stream ID", "Op Name", "OP Type", "Task Type", *times, "Calls")
    ends: Dict[int, int] = {}
    for task in kernels:
        waited = task["start"] - ends.get(task["stream"], task["start"])
        ends[task["stream"]] = task["end"]
        what = task["name"], task["name"].replace("aclnn", ""), task_type(task)
        when = microseconds(task["start"]), duration(task), waited / 1000
        yield (task["device"], task["stream"], *what, *when, "; ".join(task["calls"]))


def statistics(kernels: List[Span]) -> Iterator[Sequence[object]]:
    times = (f"{figure} Time(us)" for figure in ("Total", "Min", "Avg", "Max"))
    yield ("Device_id", "OP Type", "Core Type", "Count", *times, "Ratio(%)")
    groups: Dict[Tuple[int, str, str], List[float]] = {}
    for task in kernels:
        groups.setdefault((task["device"], task["name"].replace("aclnn", ""), task_type(task)), []).append(
            duration(task)
        )
    whole = sum(map(duration, kernels)) or 1
    for key, each in sorted(groups.items(), key=lambda group: -sum(group[1])):
        figures = sum(each), min(each), sum(each) / len(each), max(each), 100 * sum(each) / whole
        yield (*key, len(each), *(round(figure, 3) for figure in figures))


def export(folder: Path) -> None:
    start = json.loads((folder / "host/start_info").read_text())
    with (folder / SPANS).open(encoding="utf-8") as lines:
        spans = sorted(map(json.loads, lines), key=lambda span: int(span["start"]))
    kernels = [span for span in spans if span["device"] >= 0 and span["category"] in KERNEL_TYPES]
    output, stamp = folder / OUTPUT, start["collectionTimeBegin"]
    output.mkdir(exist_ok=True)
    # The plug-in reads the timeline as soon as it sees a table.
    (output / f"msprof_{stamp}.json").write_text(json.dumps(list(timeline(spans, start["pid"]))))
    for name, rows in ("op_summary", summary(kernels)), ("op_statistic", statistics(kernels)):
        with (output / f"{name}_{stamp}.csv").open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows(rows)
    print(f"Exported to {output}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="msprof", description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--export", choices=["on"], help=f"write them to {OUTPUT}")
    action.add_argument("--analyze", choices=["on"], help="say that there are no links between cards to analyse")
    parser.add_argument(
        "--output", required=True, type=Path, help="a folder PROF_*, or the one that holds such folders"
    )
    options = parser.parse_args()
    folders = [each for each in [options.output, *sorted(options.output.glob("PROF_*"))] if (each / SPANS).exists()]
    if not folders:
        sys.exit(f"msprof: {options.output} holds nothing from Foothill's profiler")
    if options.analyze:
        print("Foothill has no links between cards to analyse. Collectives are in the exported timeline.")
        return
    try:
        for folder in folders:
            export(folder)
    except (OSError, ValueError) as error:
        sys.exit(f"msprof: {error}")
    time.sleep(SECONDS_AFTER_EXPORT)


if __name__ == "__main__":
    main()
