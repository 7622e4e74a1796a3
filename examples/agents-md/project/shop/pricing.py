from shop import rules
from shop.money import percent


def line_total(kind, price, count):
    net = price * count
    if count >= rules.BULK_FROM:
        net -= percent(net, rules.BULK_DISCOUNT)
    return net + percent(net, rules.TAX.get(kind, rules.STANDARD_TAX))
