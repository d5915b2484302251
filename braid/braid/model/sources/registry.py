"""Every source, by name."""

from braid.model.papers.coclick_source import COCLICKS
from braid.model.sources import attributes, feedback, graphs, vectors, words

ITEM_SOURCES = {
    source.name: source
    for source in [
        *feedback.ITEM_FEEDBACK,
        words.WORDS,
        words.TITLE_WORDS,
        words.REVIEW_WORDS,
        words.TAG_COUNTS,
        words.TEXT,
        words.TITLE,
        words.TAGS,
        graphs.LINKS,
        graphs.NEIGHBOURHOOD,
        words.REVIEW_TEXT,
        vectors.VECTOR,
        COCLICKS,
    ]
}

USER_SOURCES = {
    source.name: source
    for source in [
        *feedback.USER_FEEDBACK,
        graphs.TRUST,
        graphs.CIRCLE,
        attributes.ATTRIBUTES,
    ]
}
