def take(stock, order):
    for item, count in order.items():
        if stock.get(item, 0) < count:
            return False
        stock[item] -= count
    return True
