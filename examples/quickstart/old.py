"""Reads a duration such as "1h 30m" on standard input, and prints it in seconds."""

import re
import sys

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}

parts = re.findall(r"(\d+)\s*([dhms])", sys.stdin.read())
print(sum(int(count) * UNITS[unit] for count, unit in parts))
