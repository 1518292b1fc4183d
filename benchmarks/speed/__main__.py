"""Time each job beside its peers and print a Markdown table, worst ratio first.

    python -m benchmarks.speed [PATTERN]

Each job gets a fresh process and a scratch folder, which is its working directory.
"""

import json
import os
import pkgutil
import re
import resource
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.speed.race import timed

HERE = Path(__file__).resolve().parent


def jobs():
    names = [m.name for m in pkgutil.iter_modules([HERE]) if m.name not in ("__main__", "race")]
    modules = [import_module(f"benchmarks.speed.{name}") for name in names]
    return {name: job for module in modules for name, job in module.JOBS.items()}


def repeated(work, first):
    """The times of about two seconds of runs, and of three at least unless they are long."""
    times = [first]
    while first < 10 and len(times) < 40 and (len(times) < 3 or sum(times[1:]) < 2):
        times.append(timed(work)[1])
    return times


def memory(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def run(name):
    race = jobs()[name]()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory("VmRSS")
    answer, first = timed(race.ours)
    child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    peak = max(memory("VmHWM") - before, child if child > before + 1 else 0)
    ours = repeated(race.ours, first)
    peers = {}
    for peer, work in race.peers.items():
        theirs, seconds = timed(work)
        if not race.agree(answer, theirs):
            sys.exit(f"{name}: the answer differs from {peer}'s")
        peers[peer] = min(repeated(work, seconds))
    return {"ours": ours, "peak": peak, "peers": peers, "target": race.target}


def spell(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def line(name, run):
    peers = sorted(run["peers"].items(), key=lambda peer: peer[1])
    first, best = run["ours"][0], min(run["ours"])
    ratio = peers[0][1] / best
    cells = [
        name,
        spell(first),
        spell(best),
        f"{run['peak']:.0f} MB" if run["peak"] >= 1 else "",
        ", ".join(f"{peer} {spell(seconds)}" for peer, seconds in peers),
        f"{ratio:.2f}x",
        f"{run['target']:.2g}x" + (" **missed**" if ratio < run["target"] else ""),
    ]
    return ratio / run["target"], "| " + " | ".join(cells) + " |"


def main(pattern=""):
    lines, failed = [], False
    for name in filter(re.compile(pattern).search, jobs()):
        with tempfile.TemporaryDirectory() as folder:
            child = subprocess.run(
                [sys.executable, "-m", "benchmarks.speed", "--one", name],
                cwd=folder,
                env=os.environ
                | {"PYTHONPATH": str(HERE.parents[1]), "PYTHONDONTWRITEBYTECODE": ""},
                stdout=subprocess.PIPE,
                check=False,
            )
        if child.returncode:
            failed = True
            continue
        lines.append(line(name, json.loads(child.stdout.splitlines()[-1])))
        print(lines[-1][1], file=sys.stderr)
    print("| Job | First call | Best | Extra memory | Peers | Ratio | Target |")
    print("| --- | --: | --: | --: | --- | --: | --- |")
    print(*(text for _, text in sorted(lines)), sep="\n")
    return failed


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(run(sys.argv[2])))
    else:
        sys.exit(main(*sys.argv[1:]))
