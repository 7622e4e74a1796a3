def shares(cents: int, people: int) -> list[int]:
    return [cents // people + (person < cents % people) for person in range(people)]
