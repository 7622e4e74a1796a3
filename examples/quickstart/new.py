"""The same, with weeks, milliseconds, fractions, capitals and clock notation."""

import re
import sys

UNITS = {"w": 604800, "d": 86400, "h": 3600, "ms": 0.001, "m": 60, "s": 1}

text = sys.stdin.read().strip().lower()
if re.fullmatch(r"\d+(:\d\d){1,2}", text):
    seconds = sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
else:
    parts = re.findall(r"(\d+(?:\.\d+)?)\s*(ms|[wdhms])", text)
    seconds = sum(float(count) * UNITS[unit] for count, unit in parts)
print(f"{seconds:.10g}")
