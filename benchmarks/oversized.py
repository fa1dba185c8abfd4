"""Small files that stand for very large tables, through the whole of ``agreement report``.

Run ``python -m benchmarks.oversized``. Each runs in a process of its own under a 4 GB cap on its address space, and
must be read, or refused with a message, within 10 CPU seconds. Then 10 million ratings must be read under that cap.
"""

import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.reading import long_table
from support import oversized

CAP = 4 * 10**9
SECONDS = 10
RATINGS = 10_000_000
INPUTS = {
    "one-string.xlsx": oversized.xlsx_with_one_string,
    "rows.csv.gz": oversized.gzip_of_rows,
    "long-rows.csv.gz": partial(oversized.gzip_of_rows, rater=b"x" * 1000),
    "raters.csv": oversized.csv_of_raters,
    "repeated-rows.ods": oversized.ods_with_repeats,
    "one-string.parquet": oversized.parquet_with_one_string,
    "one-string-in-lists.parquet": partial(oversized.parquet_with_one_string, nested=True),
    "nested-run.jsonl": oversized.nested_run_file,
}
REPORT = "from agreement.cli import main; main()"
READ = "import sys, agreement as ag; print(repr(ag.read_ratings(sys.argv[1])).splitlines()[0])"


def run_capped(name: str, code: str, *arguments: object) -> tuple[int, float, str]:
    """Print a row of the table. Return the exit code, the CPU seconds and the output."""
    # The peak is the process's own: the one that wait4 reports includes its parent's memory.
    status = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    process = subprocess.Popen(
        [
            sys.executable,
            "-c",
            f"import atexit; atexit.register(lambda: {status}); {code}",
            *map(str, arguments),
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    )
    with process.stdout as stream:
        *lines, peak = stream.read().splitlines() or [""]
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode, seconds = os.waitstatus_to_exitcode(ending), usage.ru_utime + usage.ru_stime
    megabytes = f"{int(peak) / 1000:.0f}" if peak.isdigit() else "?"
    print(f"{name:30}{seconds:7.1f}{megabytes:>7}  {' '.join(lines)[:120] or peak}")
    return process.returncode, seconds, "\n".join(lines)


def main() -> int:
    failed = []
    print(f"{'':30}{'CPU s':>7}{'MB':>7}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        oversized.csv_of_raters(panel := folder / "panel.csv", raters=3)
        for name, write in INPUTS.items():
            write(path := folder / name)
            given = [panel, "--judge-run", path] if name.endswith(".jsonl") else [path]
            out = folder / f"{name}.html"
            code, seconds, output = run_capped(name, REPORT, "report", *given, "--no-model", "--out", out)
            is_refused = code > 0 and "Traceback" not in output and "not fit in memory" not in output
            if seconds > SECONDS or not (is_refused or (code == 0 and out.exists())):
                failed.append(name)
        long_table(per_item=4, rows=RATINGS).to_csv(path := folder / "ratings.csv", index=False)
        if f"{RATINGS:,} scores" not in run_capped(f"{RATINGS:,} ratings", READ, path)[2]:
            failed.append(path.name)
    print(f"Failed: {', '.join(failed)}." if failed else "All passed.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
