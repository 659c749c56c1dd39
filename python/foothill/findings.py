"""The errors that check mode logs, as they come."""

import json
import os
import tempfile
from typing import Dict, List, Tuple


class ErrorLog:
    """Takes the findings of this process, and of those that it starts from now on."""

    def __init__(self) -> None:
        self._file = tempfile.NamedTemporaryFile("rb", prefix="foothill-check-")
        self._unread = b""
        self._texts: Dict[Tuple[str, int], str] = {}
        os.environ.update(FOOTHILL_CHECK_LOG=self._file.name, FOOTHILL_CHECK_LOG_REPEATS="1")

    def close(self) -> None:
        self._file.close()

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
