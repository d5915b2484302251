"""The demo's catalogue: made-up books in twelve subjects. A book's first tag is its subject."""

import csv
from dataclasses import dataclass
from importlib.resources import files

LEVELS = ("beginner", "intermediate", "advanced")


@dataclass(frozen=True)
class Book:
    id: str
    title: str
    text: str
    tags: list[str]
    level: str
    price: int
    links: list[str]

    @property
    def subject(self) -> str:
        return self.tags[0]


def read_catalogue() -> list[Book]:
    with files(__package__).joinpath("catalogue.csv").open(encoding="utf-8") as lines:
        return [
            Book(
                id=row["id"],
                title=row["title"],
                text=row["text"],
                tags=row["tags"].split("|"),
                level=row["level"],
                price=int(row["price"]),
                links=row["links"].split("|"),
            )
            for row in csv.DictReader(lines)
        ]
