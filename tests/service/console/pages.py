"""Finding one's way about the console."""

from playwright.sync_api import expect


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def names(region):
    """Return the titles of the items in a card."""
    return region.locator(".name > a")


def snapshot_row(page, id):
    return card(page, "Snapshots").locator(f"tr[data-key='{id}']")


def enter_key(page, key):
    expect(page.get_by_label("Admin key")).to_be_focused()
    page.keyboard.type(key)
    page.keyboard.press("Enter")


def sign_in(page, key, view="overview"):
    page.goto(f"/#{view}")
    enter_key(page, key)
    expect(page.get_by_label("Admin key")).to_be_hidden()
    return page
