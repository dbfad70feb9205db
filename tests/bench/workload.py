"""Seeded histories of tables. A change is `(op, key, row)`; the op of a tombstone is None."""

import itertools
import random

from tests.bench.formats import DECIMAL, TIMESTAMP, Table, column, logical

_MONEY = {"scale": "2", "connect.decimal.precision": "12"}
ORDERS = Table(
    "orders",
    (
        column("id", "int64"),
        column("tenant_id", "int32"),
        column("customer_id", "int32"),
        column("region", "string"),
        column("status", "string"),
        logical("total", "bytes", DECIMAL, parameters=_MONEY),
        logical("shipping", "bytes", DECIMAL, True, parameters=_MONEY),
        column("currency", "string"),
        column("quantity", "int32", True),
        column("email", "string", True),
        column("ship_to", "string", True),
        column("note", "string", True),
        logical("placed_at", "int64", TIMESTAMP),
        logical("due_on", "int32", "io.debezium.time.Date", True),
        logical("paid_at", "int64", TIMESTAMP, True),
    ),
    {
        "total": "numeric(12,2)",
        "shipping": "numeric(12,2)",
        "placed_at": "timestamp",
        "due_on": "date",
        "paid_at": "timestamp",
    },
)
CONDITION = "region = 'EU' AND total >= 500"

_REGIONS = ("EU",) * 5 + ("US", "APAC", "LATAM")  # 5/8 are in the EU and 4/5 reach 500: half are kept
_STATUSES = ("open", "open", "paid", "shipped")
_STREETS = ("Harbour Road", "Königstraße", "Rue de la Gare", "Via Roma", "Mill Lane", "Calle Mayor", "Kerkstraat")
_NOTES = (None, None, "leave at reception", 'gift, marked "fragile"', "call first")


def matches(row):
    """`CONDITION`, for the checker."""
    return row["region"] == "EU" and int.from_bytes(row["total"], signed=True) >= 50_000


def orders(count, tenants=1000, seed=1):
    """`count` changes: about 30% inserts, 64% updates, 3% deletes and their tombstones.

    One update in five draws the region, status and total anew, so one in ten moves its row in or out.
    """
    return itertools.islice(_endless_orders(tenants, random.Random(seed).random), count)


def _endless_orders(tenants, draw):
    def pick(choices):
        return choices[int(draw() * len(choices))]

    def judged_columns():
        cents = int(draw() * 250_000)
        total = cents.to_bytes(cents.bit_length() // 8 + 1)
        return {"region": pick(_REGIONS), "status": pick(_STATUSES), "total": total}

    live = []
    keys = itertools.count(1)
    while True:
        kind = draw()
        if kind < 0.31 or not live:
            key, customer = next(keys), 1 + int(draw() * 200_000)
            row = {
                "id": key,
                "tenant_id": 1 + int(draw() * tenants),
                "customer_id": customer,
                **judged_columns(),
                "shipping": pick((499, 999, 1450)).to_bytes(2),
                "currency": pick(("EUR", "USD", "GBP")),
                "quantity": 1,
                "email": f"c{customer}@example.com",
                "ship_to": f"{pick(_STREETS)} {customer % 200}",
                "note": pick(_NOTES),
                "placed_at": 1_767_225_600_000_000 + key * 1_234_567,
                "due_on": 20_454 + key % 365,
                "paid_at": None,
            }
            live.append(row)
            yield "c", key, row
            continue
        index = int(draw() * len(live))
        row = live[index]
        if kind < 0.97:
            row = live[index] = row | {"quantity": row["quantity"] + 1} | (judged_columns() if draw() < 0.2 else {})
            yield "u", row["id"], row
        else:
            live[index] = live[-1]
            live.pop()
            yield "d", row["id"], None
            yield None, row["id"], None


CUSTOMERS = Table("customers", (column("id", "int64"), column("tier", "int32")), {})
ITEMS = Table(
    "items",
    (column("id", "int64"), column("customer_id", "int64"), logical("due_at", "int64", TIMESTAMP)),
    {"due_at": "timestamp"},
)


def customers(keys):
    """Inserts of narrow rows, spread evenly over the tiers 0 to 9."""
    return (("c", key, {"id": key, "tier": key % 10}) for key in keys)
