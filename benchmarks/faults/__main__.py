"""python -m benchmarks.faults"""

import argparse
import signal
import time

from benchmarks.faults.harness import Plan, run

STORES = ("duckdb", "postgres")


def main() -> int:
    parser = argparse.ArgumentParser(prog=__doc__)
    parser.add_argument("--store", choices=STORES, help="both, unless one is named")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--ctrl-c", type=int, default=50)
    parser.add_argument("--stops", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-full-disk", action="store_true", help="mount no tmpfs, which needs root")
    options = parser.parse_args()
    plan = Plan(options.kills, options.ctrl_c, options.stops, options.seed, full_disk=not options.no_full_disk)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no server or mount is left
    failed = False
    for store in [options.store] if options.store else STORES:
        start = time.monotonic()
        report = run(store, plan)
        print(f"{store}, seed {options.seed}, {time.monotonic() - start:.0f} s")
        for name, count in [*sorted(report.counts.items()), ("violations", len(report.violations))]:
            print(f"{count:>10,}  {name}")
        for kind, detail in report.violations[:20]:
            print(f"{kind}: {detail}")
        failed |= bool(report.violations)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
