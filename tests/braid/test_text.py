import numpy as np
import pytest

from braid.text import Vocabulary, tokenize


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The CAFÉ's crème", ["the", "café", "crème"]),
        ("Cafe\u0301 Straße", ["café", "strasse"]),
        ("किताब पढ़ना", ["किताब", "पढ़ना"]),
        ("寿司とrice", ["rice", "寿司", "司と", "寿", "司"]),
        ("ข้าวดี", ["ข้า", "าว", "วดี"]),
        ('<p class="big">bread&nbsp;&amp; <b>jam</b></p><script>var x</script>', ["bread", "jam"]),
        ("&lt;div&gt;soup&lt;/div&gt; <!-- hidden -->", ["soup"]),
        ("[pie](/recipes/pie.html) https://example.com/tart", ["pie"]),
        ("under < 20 and over > 10", ["under", "20", "and", "over", "10"]),
    ],
)
def test_words_are_found_in_any_script_and_not_in_markup(text, words):
    assert tokenize(text) == words


def test_rows_count_known_terms_and_weigh_them_to_length_one():
    vocabulary = Vocabulary(("aa", "bb"), np.float32([3, 4]))
    counts = vocabulary.count([["bb", "aa", "zz"], [], ["aa", "aa"]])
    assert counts.csr(2).toarray().tolist() == [[1, 1], [0, 0], [2, 0]]
    weighed = vocabulary.weigh(counts).csr(2).toarray()
    np.testing.assert_allclose(weighed, [[0.6, 0.8], [0, 0], [1, 0]], rtol=1e-6)
