"""What check mode logs: its errors as they come, and the portability report at the end."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Dict, List, Optional, Tuple

from foothill import COMMAND

FOLDER = "FOOTHILL_PYTEST_LOGS"


class CheckLog:
    """Takes the findings of this process, and of those that it starts from now on."""

    def __init__(self) -> None:
        # A worker of pytest-xdist needs a log of its own. That lies inside the folder of the process which reports,
        # and outlasts the worker.
        self._outer_folder = os.environ.get(FOLDER)
        self._folder = os.path.abspath(tempfile.mkdtemp(prefix="foothill-check-", dir=self._outer_folder))
        self._file = open(os.path.join(self._folder, "log"), "x+b")
        self._unread = b""
        self._texts: Dict[Tuple[str, int], str] = {}
        os.environ.update(FOOTHILL_CHECK_LOG=self._file.name, FOOTHILL_CHECK_LOG_REPEATS="1")
        os.environ[FOLDER] = self._folder

    def close(self) -> None:
        self._file.close()
        if self._outer_folder is None:
            os.environ.pop(FOLDER, None)
            shutil.rmtree(self._folder)
        else:
            os.environ[FOLDER] = self._outer_folder

    def portability(self, json_path: Optional[str], start_folder: Path) -> str:
        """The report's text, with paths from `start_folder`. Its JSON goes to `json_path`, if there is one."""
        command = [COMMAND, "portability", self._folder, *([f"--json={json_path}"] if json_path else [])]
        done = subprocess.run(command, cwd=start_folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode != 0:
            raise OSError(os.fsdecode(done.stdout).strip())
        return os.fsdecode(done.stdout)

    def take(self) -> List[str]:
        """The text of each error that has happened since the last call, be it for the first time or again."""
        *lines, self._unread = (self._unread + self._file.read()).split(b"\n")
        texts = []
        for line in lines:
            try:
                record = json.loads(line)
            except ValueError:  # cut short by the end of its process
                continue
            finding = record["process"], record.get("number")
            if record.get("severity") == "error" and not record["suppressed"]:
                self._texts[finding] = record["text"]
            if finding in self._texts and self._texts[finding] not in texts:
                texts.append(self._texts[finding])
        return texts
