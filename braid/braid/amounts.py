"""Numbers and prices as people write them, such as `1.234,5` and `$25.00`."""

import re

DECIMAL_MARKS = (".", ",")

# The typographic minus sign, and the full-width signs and digits of East Asian keyboards.
_TO_ASCII = {0x2212: "-"} | {0xFEE0 + ord(char): char for char in "+,-.0123456789"}
_GROUP_SPACES = " \u00a0\u202f'\u2019"
_NUMBER_BY_DECIMAL_MARK = {
    decimal_mark: re.compile(
        rf"[+-]?(?=\{decimal_mark}?\d)"
        rf"(\d*|[1-9]\d{{0,2}}(?P<group>[{_GROUP_SPACES}{group_mark}])\d{{3}}((?P=group)\d{{3}})*)"
        rf"(?P<fraction>\{decimal_mark}\d*)?"
        r"(?P<exponent>[eE][+-]?\d+)?",
        re.ASCII,
    )
    for decimal_mark, group_mark in (".,", ",.")
}

_MAX_PRICE_LENGTH = 50
_PRICE = re.compile(
    r"(?P<sign>[-\u2212]?)(?P<before>\D*?)"
    r"(?P<amount>[-\u2212]?((?<![^\W\d_])[.,])?\d(.*\d)?)"
    r"(?P<after>\D*)"
)
# A symbol may follow a country's letters, as in US$.
_CURRENCY_SYMBOL = re.compile(r"[A-Z]{0,3}[$\u00a2-\u00a5\u058f\u09f3\u0e3f\u20a0-\u20c0\uffe5]")
_CURRENCY_NAMES = frozenset(
    """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN
    BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS
    GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW
    KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN
    NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RMB RON RSD RUB RWF SAR SBD SCR SDG
    SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU
    UZS VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
    usd eur gbp Euro euro kr Kr zł Kč Ft lei Fr Rs Rp RM TL грн лв 円 元 원
    """.split()  # noqa: SIM905
)


def parse_number(text: str, decimal_mark: str) -> float | None:
    """Return the number that the text spells with this decimal mark, or None if it spells none."""
    text = text.strip()
    if not text.isascii():
        text = text.translate(_TO_ASCII)

    match = _NUMBER_BY_DECIMAL_MARK[decimal_mark].fullmatch(text)
    if not match:
        return None

    if match["group"]:
        text = text.replace(match["group"], "")
    if match["fraction"] or match["exponent"]:
        return float(text.replace(",", "."))
    return int(text)


def price_amount(text: str) -> str | None:
    """Return the amount of a price as it is written, or None if no currency stands beside it."""
    if len(text) > _MAX_PRICE_LENGTH or not (match := _PRICE.fullmatch(text.strip())):
        return None

    currencies = [side.strip() for side in match.group("before", "after") if side.strip()]
    if currencies and all(map(_is_currency, currencies)):
        return match["sign"] + match["amount"]
    return None


def parse_price(text: str) -> float | None:
    """Return the number in a price, or None if the text is no price.

    Prices seldom have three decimals, so `$1,299` and `1.299 €` are both 1299.
    """
    amount = price_amount(text)
    if amount is None:
        return None

    readings = [parse_number(amount, mark) for mark in DECIMAL_MARKS]
    return max((number for number in readings if number is not None), key=abs, default=None)


def _is_currency(text: str) -> bool:
    return text.removesuffix(".") in _CURRENCY_NAMES or bool(_CURRENCY_SYMBOL.fullmatch(text))
