"""Timings and slow checks. Run each on an idle machine, as `python -m benchmarks.NAME`."""
