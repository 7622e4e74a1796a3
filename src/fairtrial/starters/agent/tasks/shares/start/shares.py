def shares(cents: int, people: int) -> list[int]:
    return [cents // people] * people
