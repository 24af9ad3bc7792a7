"""The time that a job has had."""

import time

_LONGEST_IDLE_SECONDS = 60


class Clock:
    """Seconds since `zero`, without those in which the computer slept or the job was suspended."""

    def __init__(self, zero: float) -> None:
        self.zero = zero
        self._wall = time.time()
        self._busy = time.process_time()

    def seconds(self) -> float:
        wall = time.time()
        busy = time.process_time()
        if (idle := wall - self._wall - (busy - self._busy)) > _LONGEST_IDLE_SECONDS:
            self.zero += idle
        self._wall = wall
        self._busy = busy
        return wall - self.zero
