def chunks(items: list[int], size: int) -> list[list[int]]:
    return [items[n * size : (n + 1) * size] for n in range(len(items) // size)]
