"""What is asked of the shop through each interface, in order."""

from collections.abc import Callable

from starlode.api.warehouse import Warehouse

NIGHTLY_LOAD = "load, 5,000 new lines"
_BASKETS = "--basket sales.order_id --item product"

COMMAND_LINE = {
    "init": "init lines customers.csv products.csv --dry-run",
    "check": "check",
    "load, the first": "load",
    NIGHTLY_LOAD: "load",
    "load, nothing new": "load",
    "quality": "quality",
    "rejects": "rejects",
    "status": "status",
    "history": "history",
    "aggregates": "aggregates",
    "describe": "describe",
    "describe a level": "describe customer.city",
    "query: a distinct count": "query orders --by date.month",
    "query: top customers": "query revenue --by customer --top 10",
    "query: every customer": "query revenue margin --by customer",
    "query: growth, as a chart": "query 'growth(revenue, year)' --by date.month --chart growth.png",
    "query: a cross-tab": "query revenue margin --by product.category --columns date.year --totals",
    "drill-down": "drill-down product 'Category 3'",
    "drill-across": "drill-across stock",
    "back": "back",
    "pivot": "pivot customer.segment",
    "dice": "dice 'customer.country=Country 1,Country 2'",
    "slice": "slice date.year 2024",
    "roll-up": "roll-up product",
    "drill-through": "drill-through sales --where date.month=2024-03",
    "drill-through, to the source": "drill-through sales --where date.month=2024-03 --source",
    "report": "report monthly",
    "sql": "sql 'SELECT customer_country, sum(revenue) FROM sales GROUP BY ALL'",
    "export": "export star.duckdb",
    "mine itemsets": f"mine itemsets {_BASKETS} --min-support 0.1%",
    "mine rules": f"mine rules {_BASKETS} --min-support 0.1% --min-confidence 30%",
    "mine baskets": f"mine baskets {_BASKETS} --require SKU-40 --measure revenue",
    "mine sequences": "mine sequences --entity customer --item product --min-support 1%",
    "mine iceberg": (
        "mine iceberg revenue --by product.brand --by customer.city --by date.month --min-support 0.1%"
    ),
    "mine gradients": "mine gradients revenue --by product.category --by customer.country --min-ratio 3",
    "mine profile": "mine profile",
    "mine contrast": "mine contrast --slice sales.channel=web",
    "mine why": "mine why revenue --slice date=2025 --against date=2024",
    "mine classify": "mine classify revenue units --by customer --target customer.segment",
    "mine regress": "mine regress units customer.segment --by customer --target revenue",
    "mine cluster": "mine cluster revenue units --by customer --clusters 4 --save tier",
    "drop": "drop tier",
    "mine outliers": "mine outliers revenue units --by customer --top 10",
    "mine forecast": "mine forecast revenue --time date.month --by product.category",
    "rollback": "rollback 1",
}

PYTHON: dict[str, Callable[[Warehouse], object]] = {
    "a cross-tab": lambda wh: wh.query(
        "revenue", "margin", by="product.category", columns="date.year"
    ).to_pandas(),
    "a distinct count": lambda wh: wh.query("orders", by="date.month").to_pandas(),
    "top customers": lambda wh: wh.query("revenue", by="customer", top=10).to_pandas(),
    "every customer": lambda wh: wh.query("revenue", "margin", by="customer").to_pandas(),
    "drill-through": lambda wh: wh.drill_through("sales", where="date.month=2024-03").to_pandas(),
    "sql": lambda wh: wh.sql("SELECT customer_country, sum(revenue) FROM sales GROUP BY ALL").to_pandas(),
    "load, nothing new": lambda wh: wh.load(),
}

SERVER = {
    "list the columns": "SELECT table_name, column_name FROM information_schema.columns",
    "a cross-tab": "SELECT product_category, date_year, MEASURE(margin) FROM sales GROUP BY 1, 2",
    "a distinct count": "SELECT date_month, count(DISTINCT order_id) FROM sales GROUP BY 1",
    "top customers": "SELECT customer_name, sum(revenue) FROM sales GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
    "a filter's values": "SELECT DISTINCT customer_city FROM sales ORDER BY 1",
    "a preview": "SELECT * FROM sales LIMIT 1000",
    "a month's rows": "SELECT * FROM fact_sales WHERE date_key BETWEEN 20240301 AND 20240331",
}

_CROSS_TAB = "measures=revenue&measures=margin&by=product.category&columns=date.year&totals=1"
# There are more than the explorer keeps answers for.
PAGE = {
    "the first page": "/",
    "a cross-tab": f"/?{_CROSS_TAB}",
    "its chart": f"/chart.svg?{_CROSS_TAB}",
    "a distinct count": "/?measures=orders&by=date.month",
    "every customer, paged": "/?measures=revenue&by=customer",
    "cities by month, paged": "/?measures=revenue&by=customer.city&columns=date.month&totals=1",
    "search the customers": "/filter?measures=revenue&level=customer.name&search=abc",
    "drill-through": "/rows?measures=revenue&cell=date.month%3D2024-03",
    "why": "/why?measures=revenue",
    "rules": "/rules?measures=revenue",
    "star": "/star",
    "loads": "/loads",
}
