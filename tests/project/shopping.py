"""Using the example storefront in a browser."""

from playwright.sync_api import expect


def buy_from_the_first_row(page, url):
    """Go from the home page to an order, and return the variant seen and the price paid."""
    page.goto(url)
    picked = page.get_by_role("region", name="Picked for you")
    expect(picked.get_by_role("link")).to_have_count(6)
    assert len(set(page.get_by_role("main").get_by_role("link").all_inner_texts())) == 12
    variant = picked.locator("small").inner_text().removeprefix("Placement home, variant ")

    picked.get_by_role("link").first.click()
    expect(page.get_by_role("region", name="More like this").get_by_role("link")).to_have_count(6)
    price = float(page.locator("p.price").inner_text())

    page.get_by_role("button", name="Add to cart").click()
    expect(page.get_by_role("region", name="Goes with your cart")).to_be_visible()
    page.get_by_role("button", name="Check out").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Thank you for order")
    return variant, price


def earnings(server):
    rows = server.get("/admin/stats", placement="home")["stats"]
    names = ("exposed", "clicks", "purchases", "value")
    return {row["variant"]: [row[name] for name in names] for row in rows}
