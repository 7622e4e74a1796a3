from shop.cart import Cart


def amount_due(lines):
    return Cart(lines).total()
