"""Stands in for your program: it counts the words on standard input."""

import argparse
import sys
from collections import Counter

parser = argparse.ArgumentParser()
parser.add_argument("--top", type=int)
parser.add_argument("--reverse", action="store_true")
options = parser.parse_args()

counts = Counter(sys.stdin.read().split()).most_common(options.top)
for word, count in reversed(counts) if options.reverse else counts:
    print(count, word)
