def take(stock, order):
    if any(stock.get(item, 0) < count for item, count in order.items()):
        return False
    for item, count in order.items():
        stock[item] -= count
    return True
