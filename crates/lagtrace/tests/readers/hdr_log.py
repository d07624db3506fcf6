"""Prints the intervals of an HdrHistogram log, their sum, and each percentile of the sum."""

import json
import sys

from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader


def describe(histogram):
    shares = {"p50_ms": 50, "p90_ms": 90, "p99_ms": 99, "max_ms": 100}
    values = {name: histogram.get_value_at_percentile(share) / 1e6 for name, share in shares.items()}
    return {"count": histogram.get_total_count(), **values}


whole = HdrHistogram(32, 10**12, 3)
reader = HistogramLogReader(sys.argv[1], whole)
intervals = []
while (interval := reader.get_next_interval_histogram()) is not None:
    intervals.append({"start": interval.get_start_time_stamp() / 1e3, **describe(interval)})
    whole.add(interval)

percentiles = [whole.get_value_at_percentile(percent) / 1e6 for percent in range(101)]
print(json.dumps({"intervals": intervals, "whole": describe(whole), "percentiles": percentiles}))
