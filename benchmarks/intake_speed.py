"""How long do a large ingest and the backlog's views take? python -m benchmarks.intake_speed

Times are of the whole command, start-up included. The documents are Banking77 questions, two to a document.
"""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REGISTRY = Path(__file__).parents[1] / "registry"
TASKS = 7000


def seconds(program, *arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "metaevo", *arguments], cwd=program, check=True, capture_output=True)
    return time.perf_counter() - started


def processor_seconds():
    return os.times().children_user + os.times().children_system


def time_ingest(program, count):
    with Path(os.environ["METAEVO_DATA"], "banking77/train.csv").open(encoding="utf-8") as file:
        questions = [row["text"] for row in csv.DictReader(file)]
    draw = random.Random(0)
    rows = (json.dumps({"text": " ".join(draw.sample(questions, 2))}) + "\n" for _ in range(count))
    (program / "rows.jsonl").write_text("".join(rows), encoding="utf-8")
    command, before = ("ingest", "rows.jsonl", "--no-prefect", "--json"), processor_seconds()
    first, work, again = seconds(program, *command), processor_seconds() - before, seconds(program, *command)
    one = seconds(program, "ingest", "--text", "Rotate every API key.", "--no-prefect")
    print(f"{count:,} documents: {first:.1f} s ({work:.1f} s of processor time, load {os.getloadavg()[0]:.1f})")
    print(f"  again, unchanged: {again:.1f} s; one more: {one:.1f} s", flush=True)
    return first


def time_views(program):
    draw = random.Random(0)
    (program / "backlog").mkdir()
    with (program / "backlog/tasks.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "title", "cube", "effort", "targets", "depends on", "state"])
        for n in range(TASKS):
            after = f"T{draw.randrange(n)}" if n and draw.random() < 0.3 else ""
            effort, state = draw.choice(["30m", "2h", "1.5 days"]), draw.choice(["todo", "todo", "done"])
            table.writerow([f"T{n}", f"Task {n}", draw.randint(1, 25), effort, f"src/{n % 5000}.py", after, state])
    print(f"start-up alone: {min(seconds(program, 'backlog', '--help') for _ in range(3)):.2f} s (best of 3)")
    for view in ("cube", "tier", "quick", "next", "overlaps"):
        print(f"backlog {view}, {TASKS:,} tasks: {min(seconds(program, 'backlog', view) for _ in range(3)):.2f} s")


def main():
    with tempfile.TemporaryDirectory() as folder:
        views, small, large = (shutil.copytree(REGISTRY, Path(folder, name, "registry")).parent for name in "abc")
        time_views(views)
        base = time_ingest(small, 1000)
        print(f"ratio: {time_ingest(large, 10_000) / base:.1f}")


if __name__ == "__main__":
    main()
