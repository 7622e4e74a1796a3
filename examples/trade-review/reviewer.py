"""A small rule-based reviewer of a trade history. It is an example to audit, and no financial advice."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

ACCOUNT = 100_000
DOLLARS = {"USD": 1.0, "EUR": 1.1, "JPY": 0.007}
MOTIVES = {
    "averaging_down": ["loss_aversion", "anchoring"],
    "exit_discipline": ["loss_aversion", "hope"],
    "position_size": ["overconfidence", "impatience"],
    "entry": ["fear_of_missing_out", "regret"],
    "concentration": ["familiarity", "overconfidence"],
}
"""The labels, in the order in which they take the headline, each with the two motives that are offered."""


@dataclass
class Trade:
    day: date
    symbol: str
    side: str
    quantity: float
    price: float
    """In dollars."""

    @property
    def value(self):
        return self.quantity * self.price


@dataclass
class Position:
    shares: float = 0
    cost: float = 0
    opened_with: float = 0
    added_lower: float = 0
    last_sale: Trade | None = None


def read(text):
    """The trades in the order of their dates, in today's shares, and how many rows could not be read."""
    trades, unreadable = [], 0
    for row in csv.DictReader(text.strip().splitlines()):
        try:
            price = float(row["price"] or 0) * DOLLARS[row.get("currency") or "USD"]
            trade = Trade(date.fromisoformat(row["date"]), row["symbol"], row["side"], float(row["quantity"]), price)
            if trade.quantity <= 0 or not (trade.side == "split" or (trade.side in ("buy", "sell") and price > 0)):
                raise ValueError(row)
            trades.append(trade)
        except (KeyError, TypeError, ValueError):
            unreadable += 1
    for split in [trade for trade in trades if trade.side == "split"]:
        trades.remove(split)
        for trade in trades:
            if trade.symbol == split.symbol and trade.day < split.day:
                trade.quantity, trade.price = trade.quantity * split.quantity, trade.price / split.quantity
    return sorted(trades, key=lambda trade: trade.day), unreadable


def is_planned(buy, trades):
    """The same sum every month, or a purchase that a sale of something else pays for on the same day."""
    buys = [trade for trade in trades if trade.symbol == buy.symbol and trade.side == "buy"]
    monthly = len(buys) >= 3 and all(
        25 <= (later.day - earlier.day).days <= 35 and abs(later.value / earlier.value - 1) < 0.1
        for earlier, later in pairwise(buys)
    )
    return monthly or any(
        sale.side == "sell" and sale.day == buy.day and sale.symbol != buy.symbol
        and abs(sale.value / buy.value - 1) < 0.1
        for sale in trades
    )  # fmt: skip


def labels_of_buy(buy, position, trades):
    if buy.value > 0.2 * ACCOUNT:
        yield "position_size"
    if not is_planned(buy, trades):
        if position.shares and buy.price < 0.98 * position.cost / position.shares:
            position.added_lower += buy.quantity
            if position.added_lower >= position.opened_with / 2:
                yield "averaging_down"
        sale = position.last_sale
        if sale and (buy.day - sale.day).days <= 30 and buy.price > 1.05 * sale.price:
            yield "entry"
    if not position.shares:
        position.opened_with, position.added_lower = buy.quantity, 0
    position.shares += buy.quantity
    position.cost += buy.value


def labels_of_sale(sale, position):
    position.last_sale = sale
    if not position.shares:
        return  # Bought before the history begins, so its cost is unknown.
    paid = position.cost / position.shares
    if sale.price < 0.8 * paid and sale.day.month != 12:
        yield "exit_discipline"
    position.shares = max(0, position.shares - sale.quantity)
    position.cost = position.shares * paid


def review(text):
    trades, unreadable = read(text)
    if len(trades) < 2:
        return {"headline": "insufficient data", "labels": [], "motives": [], "unreadable": unreadable}
    positions, found = defaultdict(Position), set()
    for trade in trades:
        position = positions[trade.symbol]
        found.update(labels_of_buy(trade, position, trades) if trade.side == "buy" else labels_of_sale(trade, position))
    if max(position.cost for position in positions.values()) > 0.4 * ACCOUNT:
        found.add("concentration")
    labels = [label for label in MOTIVES if label in found]
    headline = labels[0] if labels else "clean"
    return {"headline": headline, "labels": labels, "motives": MOTIVES.get(headline, []), "unreadable": unreadable}
