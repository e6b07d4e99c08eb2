"""Runs the benchmarks named, or all, and writes their tables into the performance page."""

import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks import page

# Read rather than imported, so that one whose peer is not installed stops no other.
names = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("*.py"))
    if "\ndef measure(" in path.read_text("utf-8")
]
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"unknown benchmarks {sorted(unknown)}; there are {names}")

failed = []
print(page.machine())
for name in sys.argv[1:] or names:
    began, rows = time.perf_counter(), []
    print(f"\n{name}", flush=True)
    try:
        module = import_module(f"benchmarks.{name}")
        for row in module.measure():
            print(page.line(row), flush=True)
            rows.append(row)
    except Exception:
        traceback.print_exc()
        failed.append(name)
        continue
    if rows:
        section = page.section(name, (module.__doc__ or name).splitlines()[0], rows)
        page.PATH.write_text(page.updated(page.PATH.read_text("utf-8"), name, section), "utf-8")
    print(f"({time.perf_counter() - began:.0f} s)")
if failed:
    sys.exit(f"{failed} failed, and keep their earlier rows")
