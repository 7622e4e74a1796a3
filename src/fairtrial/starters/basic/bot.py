"""Stands in for your program: it reads a question on standard input and prints an answer."""

import sys

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Kenya": "Nairobi"}

question = sys.stdin.read()
print(next((f"It is {city}." for country, city in CAPITALS.items() if country in question), "I do not know."))
