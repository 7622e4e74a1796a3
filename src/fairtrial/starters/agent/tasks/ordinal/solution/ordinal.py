def ordinal(number: int) -> str:
    last = 0 if 11 <= number % 100 <= 13 else number % 10
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(last, "th")
