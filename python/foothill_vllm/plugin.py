"""What vLLM calls, as one of its general plug-ins, in each of its processes. It changes nothing of vLLM's."""

import os


def leave_room_for_the_host() -> None:
    """vLLM fills nine tenths of a device with its cache, and on the CPU its own processes need that memory too."""
    if not os.environ.get("FOOTHILL_MEMORY"):
        os.environ["FOOTHILL_MEMORY"] = "40%"
