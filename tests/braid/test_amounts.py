import pytest

from braid.amounts import parse_price


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("9.00 USD", 9),
        ("$25.00", 25),
        ("$.99", 0.99),
        ("US$ 1,299.50", 1299.5),
        ("$1,299", 1299),
        ("$19.99 CAD", 19.99),
        ("1.299,50 €", 1299.5),
        ("1.299€", 1299),
        ("0.125 EUR", 0.125),
        ("1.7990 EUR", 1.799),
        ("1\u00a0299,5\u00a0zł", 1299.5),
        ("CHF 1'299.50", 1299.5),
        ("Rs.499", 499),
        ("-£5", -5),
        ("EUR -5,5", -5.5),
        ("1200円", 1200),
        ("\uff11\uff12\uff0e\uff15円", 12.5),
    ],
)
def test_a_price_is_read_with_its_currency_on_either_side(text, number):
    assert parse_price(text) == number


@pytest.mark.parametrize(
    "text", ["", "USD", "12", "RTX 4090", "1,500 RPM", "$5 - $10", "from $5", "$5 off", "1.2.3 €"]
)
def test_other_text_is_no_price(text):
    assert parse_price(text) is None
