"""Running one piece of work off the main thread."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from napari_rootseg.errors import RootsegError
from napari_rootseg.progress import Progress

Start = Callable[[str, Callable[[Progress], Any], Callable[[Any], None]], None]
"""Takes what to tell the user, the work, and what receives its outcome."""

_POLL_MILLISECONDS = 30


class _Shared:
    """All that the thread touches. It holds no Qt object, so the dock may be closed at any moment."""

    def __init__(self) -> None:
        self.done = 0.0
        self.cancelled = threading.Event()

    def report(self, done: float) -> None:
        if self.cancelled.is_set():
            raise CancelledError
        self.done = done


class Worker(QObject):
    """Work ends in exactly one of three ways: its result is delivered, it `failed`, or it was `cancelled`."""

    busy_changed = Signal(bool)
    progressed = Signal(float)
    failed = Signal(str)
    cancelled = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._shared = _Shared()
        self._running: tuple[Future[Any], Callable[[Any], None]] | None = None
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)
        QCoreApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def start(self, work: Callable[[Progress], Any], deliver: Callable[[Any], None]) -> None:
        """Run `work`, then pass what it returns to `deliver` on the main thread. Does nothing while busy."""
        if self.is_busy:
            return
        self._shared.done = 0
        self._shared.cancelled.clear()
        executor = ThreadPoolExecutor(1)
        self._running = executor.submit(work, self._shared.report), deliver
        executor.shutdown(wait=False)
        self._timer.start()
        self.busy_changed.emit(True)

    def cancel(self) -> None:
        self._shared.cancelled.set()

    def _poll(self) -> None:
        self.progressed.emit(self._shared.done)
        if self._running is None or not self._running[0].done():
            return
        (future, deliver), self._running = self._running, None
        self._timer.stop()
        self.busy_changed.emit(False)
        try:
            outcome = future.result()
            self._shared.report(1)
            deliver(outcome)
        except CancelledError:
            self.cancelled.emit()
        except RootsegError as error:
            self.failed.emit(str(error))
        except MemoryError:
            self.failed.emit("The memory ran out. Close other programs or layers, or crop the stack.")
        except Exception as error:
            logging.getLogger(__name__).exception("Unexpected failure")
            self.failed.emit(f"This failed unexpectedly ({type(error).__name__}: {error}). Please report it.")
        finally:
            # Its exception's traceback holds this frame, and the work's arrays with it.
            del future
