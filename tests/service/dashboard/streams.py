import random


def clicks(count, seed=0, flipped=False):
    """The price decides, the country helps, and the noise does nothing."""
    draw = random.Random(seed)
    for _ in range(count):
        price, country = draw.gauss(0, 1), draw.choice(["FR", "DE"])
        appeal = 3 * price + (country == "FR") - 0.5 + draw.gauss(0, 0.5)
        x = {"price": price, "country": country, "noise": draw.random()}
        yield {"x": x, "y": (appeal > 0) != flipped}
