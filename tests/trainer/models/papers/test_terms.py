from braid_trainer.models.papers.terms import choose_bag
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger


def terms(items, size=100):
    ledger = Ledger()
    for item in range(items):
        ledger.item(item, text=f"the shelf{item % 3} only{item}", tags=["book"])
    return choose_bag(TrainingSet.of(ledger.training_data()), ("words", "tags"), size).terms


def test_a_large_catalogue_drops_stop_words_and_words_that_only_one_item_has():
    assert terms(600) == ("book", "shelf0", "shelf1", "shelf2")


def test_a_small_catalogue_keeps_every_shared_term_up_to_the_size():
    assert terms(4) == ("the", "book", "shelf0")
    assert terms(4, size=1) == ("the",)
    assert terms(1) == ()
