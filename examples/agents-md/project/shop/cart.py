from shop import rules
from shop.pricing import line_total


class Cart:
    def __init__(self, lines=None):
        self.lines = list(lines or [])

    def add(self, kind, price, count=1):
        self.lines.append((kind, price, count))

    def total(self):
        goods = sum(line_total(*line) for line in self.lines)
        return goods if goods >= rules.FREE_SHIPPING_FROM or not self.lines else goods + rules.SHIPPING
