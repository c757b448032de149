"""The processes that open files. The first file starts one, and it ends when it has had none for a while."""

import atexit
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from coatcheck.detect import Detector
from coatcheck.documents import jobs
from coatcheck.documents.jobs import Failure, Opened, Paint, Painted, Read, Slow
from coatcheck.documents.wraps import rejoined

Unwanted = Callable[[], bool]  # whether nobody waits for a job any more

_IDLE_SECONDS = 300
_WATCH_SECONDS = 0.05
_decode: Callable[[bytes], Opened | Painted | Failure | Slow]
_decode = msgspec.msgpack.Decoder(Opened | Painted | Failure | Slow).decode
_idle: dict["_Worker", threading.Timer] = {}
_lock = threading.Lock()


class _Worker:
    def __init__(self) -> None:
        """It gets none of the proxy's variables, which hold keys."""
        environment = {
            name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ
        }
        environment |= {
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "ORT_DISABLE_TELEMETRY": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "coatcheck.documents.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a parser's complaints may quote the file
            env=environment,
            start_new_session=True,  # Ctrl-C is for the proxy, which may still be draining
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: Read | Paint, unwanted: Unwanted) -> Opened | Painted | Failure:
        answer = self._wait(jobs.SECONDS, unwanted, job)
        if isinstance(answer, Slow):
            answer = self._wait(jobs.OCR_SECONDS, unwanted)
        return Failure("It crashed the parser.", final=False) if isinstance(answer, Slow) else answer

    def _wait(
        self, seconds: float, unwanted: Unwanted, job: Read | Paint | None = None
    ) -> Opened | Painted | Failure | Slow:
        process, due, done = self._process, time.monotonic() + seconds, threading.Event()
        assert process.stdin and process.stdout

        def watch() -> None:
            while not done.wait(min(seconds, _WATCH_SECONDS)):
                if unwanted() or time.monotonic() >= due:
                    process.kill()

        watchdog = threading.Thread(target=watch, daemon=True)
        watchdog.start()
        try:
            if job:
                jobs.send(process.stdin, job)
            return _decode(jobs.receive(process.stdout))
        except (OSError, msgspec.DecodeError):
            if time.monotonic() >= due:
                return Failure(f"Reading it takes longer than {seconds} seconds.", final=False)
            return Failure("It crashed the parser, or needs too much memory.", final=False)
        finally:
            done.set()
            watchdog.join()

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def open_file(data: bytes, image: bool, detector: Detector, unwanted: Unwanted = bool) -> Opened | Failure:
    if image and not jobs.has_ocr():
        return Failure(jobs.INSTALL_OCR, final=False)
    answer = run(Read(data, image, jobs.has_ocr()), unwanted)
    assert not isinstance(answer, Painted)
    return rejoined(answer, partial(detector.scan, sealing=False)) if isinstance(answer, Opened) else answer


def run(job: Read | Paint, unwanted: Unwanted = bool) -> Opened | Painted | Failure:
    """Blocks until the job has ended, one way or another."""
    worker = _take()
    answer = worker.ask(job, unwanted)
    if unwanted() or (isinstance(answer, Failure) and not answer.final):
        worker.stop()
    else:
        with _lock:
            timer = _idle[worker] = threading.Timer(_IDLE_SECONDS, _retire, [worker])
            timer.daemon = True
            timer.start()
    return answer


def _take() -> _Worker:
    with _lock:
        while _idle:
            worker, timer = _idle.popitem()
            timer.cancel()
            if worker.alive:
                return worker
            worker.stop()
    return _Worker()


def _retire(worker: _Worker) -> None:
    with _lock:
        if _idle.pop(worker, None):
            worker.stop()


@atexit.register
def _retire_all() -> None:
    for worker in list(_idle):
        _retire(worker)
