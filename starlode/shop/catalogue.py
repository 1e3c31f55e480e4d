"""What the generated shop sells, where, and what its customers set out to buy."""

from typing import NamedTuple


class Product(NamedTuple):
    id: str
    category: str
    subcategory: str
    name: str
    cents: int


class Store(NamedTuple):
    id: int
    name: str
    region: str
    country: str
    size: float  # relative to the others


class Errand(NamedTuple):
    """A reason to shop: one product, and others that go with it, each with its chance."""

    product: str
    companions: dict[str, float]
    weight: float
    peak_month: int | None = None
    leads_to: str | None = None  # the product of an errand that the customer's later orders favour


# Prices are in cents. Two categories have a subcategory called Accessories, as real catalogues do.
_CATALOGUE = {
    "Kitchen": {
        "Coffee": {"Espresso Machine": 18900, "Coffee Grinder": 5900, "Coffee Beans": 1250, "Descaler": 690},
        "Tea": {"Teapot": 2800, "Green Tea": 740, "Tea Strainer": 450, "Kettle": 4200},
        "Baking": {"Cake Tin": 1450, "Mixing Bowl": 1800, "Whisk": 650, "Baking Paper": 320},
        "Accessories": {"Apron": 1900, "Oven Gloves": 1200, "Mug": 850, "Tea Towel": 550},
    },
    "Garden": {
        "Planting": {"Tomato Seeds": 290, "Potting Soil": 890, "Clay Pot": 750, "Trowel": 1150},
        "Watering": {"Watering Can": 1700, "Garden Hose": 3400, "Spray Nozzle": 980},
        "Barbecue": {"Charcoal Grill": 12900, "Charcoal": 1090, "Firelighters": 390, "Grill Tongs": 1350},
    },
    "Outdoors": {
        "Camping": {"Tent": 15900, "Sleeping Bag": 6900, "Sleeping Mat": 3900, "Camping Stove": 4500},
        "Hiking": {"Backpack": 7400, "Water Bottle": 1600, "Rain Jacket": 8900, "Wool Socks": 1400},
        "Accessories": {"Head Torch": 2400, "Batteries": 590, "Gas Cartridge": 790},
    },
    "Home": {
        "Lighting": {"Desk Lamp": 4400, "Light Bulb": 490, "String Lights": 1990},
        "Candles": {"Candle": 690, "Candle Holder": 1500, "Matches": 190},
        "Bedding": {"Duvet": 7900, "Duvet Cover": 4500, "Pillow": 2600, "Wool Blanket": 6400},
    },
}

PRODUCTS = {
    name: Product(f"P{100 * group + 10 * shelf + place}", category, subcategory, name, cents)
    for group, (category, shelves) in enumerate(_CATALOGUE.items(), 1)
    for shelf, (subcategory, prices) in enumerate(shelves.items(), 1)
    for place, (name, cents) in enumerate(prices.items(), 1)
}

COST_SHARES = {"Kitchen": 0.55, "Garden": 0.62, "Outdoors": 0.68, "Home": 0.48}
COLOURS = ("Black", "White", "Green", "Blue", "Red", "Natural")

STORES = (
    Store(1, "Paris", "West", "France", 3),
    Store(2, "Lyon", "West", "France", 1.5),
    Store(3, "Madrid", "South", "Spain", 2),
    Store(4, "Milan", "South", "Italy", 2),
    Store(5, "Berlin", "East", "Germany", 2.5),
    Store(6, "London", "North", "United Kingdom", 3),
    Store(7, "Dublin", "North", "Ireland", 1),
)

# There is a Newport in two countries, and they must never be added together.
CITIES = {
    "France": ("Paris", "Lyon", "Nantes", "Lille"),
    "Spain": ("Madrid", "Valencia", "Málaga"),
    "Italy": ("Milan", "Turin", "Bologna"),
    "Germany": ("Berlin", "Leipzig", "Köln"),
    "United Kingdom": ("London", "Leeds", "Newport"),
    "Ireland": ("Dublin", "Cork", "Newport"),
}

# Each segment's share of the customers, and the category that it favours.
SEGMENTS = {
    "Consumer": (0.5, "Home"),
    "Family": (0.25, "Garden"),
    "Student": (0.15, "Outdoors"),
    "Business": (0.1, "Kitchen"),
}

ERRANDS = (
    Errand("Espresso Machine", {"Coffee Beans": 0.8, "Coffee Grinder": 0.45}, 3, 12, "Coffee Beans"),
    Errand("Coffee Beans", {"Descaler": 0.25, "Mug": 0.15}, 6),
    Errand("Teapot", {"Green Tea": 0.75, "Tea Strainer": 0.55, "Kettle": 0.15}, 5, 1),
    Errand("Cake Tin", {"Baking Paper": 0.7, "Mixing Bowl": 0.4, "Whisk": 0.35, "Oven Gloves": 0.2}, 6, 11),
    Errand("Tomato Seeds", {"Potting Soil": 0.8, "Clay Pot": 0.5, "Trowel": 0.25}, 7, 4, "Garden Hose"),
    Errand("Garden Hose", {"Spray Nozzle": 0.7, "Watering Can": 0.2}, 3, 7),
    Errand("Charcoal Grill", {"Charcoal": 0.85, "Firelighters": 0.6, "Grill Tongs": 0.5}, 3, 6, "Charcoal"),
    Errand("Charcoal", {"Firelighters": 0.55, "Matches": 0.2}, 3, 7),
    Errand("Tent", {"Sleeping Bag": 0.7, "Sleeping Mat": 0.55, "Head Torch": 0.25}, 3, 7, "Camping Stove"),
    Errand("Camping Stove", {"Gas Cartridge": 0.9}, 2, 8),
    Errand("Backpack", {"Water Bottle": 0.5, "Wool Socks": 0.35, "Rain Jacket": 0.25}, 4, 9),
    Errand("Head Torch", {"Batteries": 0.75}, 2, 10),
    Errand("Desk Lamp", {"Light Bulb": 0.8}, 4, 10),
    Errand("Candle Holder", {"Candle": 0.85, "Matches": 0.4, "String Lights": 0.3}, 7, 12),
    Errand("Duvet", {"Duvet Cover": 0.65, "Pillow": 0.55, "Wool Blanket": 0.15}, 4, 1),
)
