"""Every source, by name."""

from braid.model.papers.coclick_source import COCLICKS
from braid.model.sources import feedback, graphs, words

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
        COCLICKS,
    ]
}

USER_SOURCES = {
    source.name: source
    for source in [
        *feedback.USER_FEEDBACK,
        graphs.TRUST,
        graphs.CIRCLE,
    ]
}
