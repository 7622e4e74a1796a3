def percent(cents, rate):
    return (cents * rate + 50) // 100


def show(cents):
    whole, part = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}${whole}.{part:02d}"
