"""The demo shop of bench/shop."""

import random
from typing import Any

from .client import Response
from .mariadb import MariaDB
from .service import REPOSITORY
from .site import Site, start_site
from .stack import Stack

SOURCE = REPOSITORY / "bench" / "shop"

# As in schema.sql.
PRODUCTS = 425
ORDERS = 200

# What visitors do, and how often.
VISITS = {
    ("GET", "/"): 3,
    ("GET", "/products/{product}"): 5,
    ("GET", "/products/{product}/recommendations"): 3,
    ("GET", "/orders/{order}"): 3,
    ("GET", "/api/stock/{product}"): 8,
    ("POST", "/checkout/{order}"): 2,
}


def start_shop(stack: Stack, mariadb: MariaDB, **fpm_settings: Any) -> Site:
    database = mariadb.create_database("shop", (SOURCE / "schema.sql").read_text())
    root = stack.copy(SOURCE) / "public"
    return start_site(stack, root, name="shop", environment=database.environment, **fpm_settings)


def visit(shop: Site, chance: random.Random) -> Response:
    """One request out of the usual mix."""
    [(method, pattern)] = chance.choices(list(VISITS), weights=list(VISITS.values()))
    path = pattern.format(product=chance.randint(1, PRODUCTS), order=chance.randint(1, ORDERS))
    return shop.post(path) if method == "POST" else shop.get(path)
