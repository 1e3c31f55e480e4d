"""A star's facts as flat rows that know their members."""

import datetime as dt
from dataclasses import dataclass
from fractions import Fraction

from tests.cube.oracle.days import members_of
from tests.cube.oracle.levels import LABELLED, ORDERS, name_of


@dataclass(eq=False)
class Row:
    """`members` holds the member of each level; `links`, for a role with several, each's and its weight."""

    values: dict
    members: dict
    links: dict


class Facts:
    """The rows of each fact, and the members of each role. A labelled member is (label, key)."""

    def __init__(self, star):
        self.star = star
        self.fiscal_year_start = star.fiscal_year_start
        self._tables = tables = star.tables
        self.rows = {
            "sales": [self._sale(row) for row in tables["sales"]],
            "refunds": [self._refund(row) for row in tables["refunds"]],
            "plans": [self._plan(row) for row in tables["plans"]],
            "stock": [self._count(row) for row in tables["counts"]],
        }
        self.declared = {
            "product": [self._product(row["product_id"]) for row in tables["products"]],
            "customer": [self._customer(row["customer_id"], row["since"]) for row in tables["customers"]],
            "tag": [self._member("tag", "tags", row["tag_id"]) for row in tables["tags"]],
            "campaign": [
                self._member("campaign", "campaigns", row["campaign_id"]) for row in tables["campaigns"]
            ],
            **{
                role: [self._member(role, "employees", row["employee_id"]) for row in tables["employees"]]
                for role in ("employee", "employee_subtree")
            },
        }

    def dates(self, role, day):
        return {f"{role}.{name}": one for name, one in members_of(day, self.fiscal_year_start).items()}

    def members(self, level):
        """All that facts or dimensions hold of a level, in order."""
        rows = [row for rows in self.rows.values() for row in rows]
        holders = [
            *(row.members for row in rows),
            *(members for row in rows for links in row.links.values() for members, _ in links),
            *(members for declared in self.declared.values() for members in declared),
        ]
        return sorted({one[level] for one in holders if level in one}, key=lambda one: place(level, one))

    def bosses(self, employee):
        """The employee and everyone above."""
        boss = self._find("employees", "employee_id", employee).get("boss_id")
        return [employee, *(self.bosses(boss) if boss else [])]

    def _sale(self, row):
        quantity, price = row["quantity"], _exact(row["price"])
        values = row | {
            "price": price,
            "units": quantity,
            "revenue": None if price is None else quantity * price,
            "returned": quantity if quantity < 0 else None,
            "large": True if quantity > 3 else None,
            "pair": (row["channel"], quantity),
            "weighted": None if price is None else (price, quantity),
        }
        members = {
            **self.dates("date", row["day"]),
            **self.dates("ship_date", row["shipped"]),
            **self._product(row["product_id"]),
            **self._customer(row["customer_id"], row["day"]),
            **self._member("employee", "employees", row["employee_id"]),
            "sales.channel": row["channel"],
        }
        bosses = self.bosses(row["employee_id"])
        links = {
            "tag": self._links("tag", row["id"]),
            "campaign": self._links("campaign", row["id"]),
            "employee_subtree": [(self._member("employee_subtree", "employees", one), 1) for one in bosses],
        }
        return Row(values, members, links)

    def _refund(self, row):
        members = {
            **self.dates("date", row["day"]),
            **self._product(row["product_id"]),
            **self._customer(row["customer_id"], row["day"]),
        }
        return Row(row | {"amount": _exact(row["amount"])}, members, {})

    def _plan(self, row):
        members = self.dates("date", row["month"]) | {"product.category": row["category"]}
        return Row(row | {"amount": _exact(row["amount"])}, members, {})

    def _count(self, row):
        members = self.dates("date", row["day"]) | self._product(row["product_id"])
        return Row(row, members | {"stock.depot": row["depot"]}, {})

    def _links(self, role, sale):
        links = [link for link in self._tables[f"sale_{role}s"] if link["id"] == sale] or [{}]
        return [
            (self._member(role, f"{role}s", link.get(f"{role}_id")), _exact(link.get("weight", 1)))
            for link in links
        ]

    def _product(self, key):
        return self._member("product", "products", key)

    def _customer(self, key, day):
        """As on `day`: the first version stands for all earlier days, and the last for an unknown one."""
        versions = [row for row in self._tables["customers"] if row["customer_id"] == key] or [{}]
        begun = [row for row in versions[1:] if row["since"] <= (day or dt.date.max)]
        then, now = [versions[0], *begun][-1], versions[-1]
        return {
            "customer": key,
            "customer.segment": now.get("segment"),
            **{f"customer.{name}": then.get(name) for name in ("country", "city")},
            **{f"customer.current_{name}": now.get(name) for name in ("country", "city")},
        }

    def _member(self, role, table, key):
        found = self._find(table, f"{table[:-1]}_id", key)
        members = {f"{role}.{name}": found.get(name) for name in self._tables[table][0]}
        return members | {role: (found.get("name"), key) if role in LABELLED else key}

    def _find(self, table, column, key):
        return next((row for row in self._tables[table] if row[column] == key), {})


def place(level, member):
    """What orders the members of a level."""
    if level in LABELLED:
        return tuple(place("", part) for part in member)
    order = ORDERS.get(name_of(level), [])
    return (1,) if member is None else (0, order.index(member) if member in order else len(order), member)


def _exact(number):
    return None if number is None else Fraction(number)
