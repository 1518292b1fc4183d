"""One job, done by farout and by its peers in the same run."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Race:
    """`agree(ours, theirs)` compares the answers before anything counts.

    A peer outside Python, which times itself to leave out its start-up, returns `SelfTimed`.
    `target` is how many times as fast as the fastest peer farout aims to be.
    """

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    agree: Callable[[Any, Any], bool]
    target: float = 2.0


@dataclass(frozen=True)
class SelfTimed:
    answer: Any
    seconds: float


def timed(work):
    start = time.perf_counter()
    answer = work()
    if isinstance(answer, SelfTimed):
        return answer.answer, answer.seconds
    return answer, time.perf_counter() - start


def process(*command):
    """Run a whole process and return what it prints."""
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def command(*arguments):
    return process(Path(sys.executable).with_name("farout"), *arguments)


def script(source):
    return process(sys.executable, "-c", source)
