"""The most that Braid accepts. Each limit is well above real use; docs/records.md lists them."""

BODY_BYTES = 32 * 2**20
BATCH = 100_000  # records in one request

ID_BYTES = 2_000  # PostgreSQL cannot index much more
LABEL = 1_000  # characters in a tag or an attribute's name
TITLE = 10_000
TEXT = 1_000_000  # characters in an item's text, a review or an attribute's value
TAGS = 10_000  # also the strings in one attribute
ATTRIBUTES = 1_000
LINKS = 100_000  # declared in one item record

EVENT_TYPES = 1_000
TYPE_NAME = 100
STRENGTH = 1_000.0
RATING = 1e9
SMALLEST_WEIGHT = 1e-12
WEIGHT = 1e15
