"""The most that Braid accepts. Each limit is well above real use; docs/records.md lists them."""

MAX_BODY_BYTES = 32 * 2**20
MAX_BATCH_SIZE = 100_000  # records in one request

MAX_ID_BYTES = 2_000  # PostgreSQL cannot index much more
MAX_LABEL_LENGTH = 1_000  # a tag or an attribute's name
MAX_TITLE_LENGTH = 10_000
MAX_TEXT_LENGTH = 1_000_000  # an item's text, a review or an attribute's value
MAX_TAGS = 10_000  # also the strings in one attribute
MAX_ATTRIBUTES = 1_000
MAX_LINKS = 100_000  # declared in one item record
MAX_VECTOR_LENGTH = 8_192
MAX_VECTOR_ENTRY = 1e9  # so that a sum of squares is finite in float32

MAX_EVENT_TYPES = 1_000
MAX_TYPE_NAME_LENGTH = 100
MAX_PLACEMENT_NAME_LENGTH = 100  # also a variant's
MAX_STRENGTH = 1_000.0
MAX_RATING = 1e9
MIN_WEIGHT = 1e-12
MAX_WEIGHT = 1e15
MAX_VALUE = 1e15
