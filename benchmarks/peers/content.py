"""Item content in the form that the peers take it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks.cases import Case
from braid.arrays import Matrix

MINILM_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MINILM_MAX_TOKENS = 128


def item_features(case: Case, word_weight: float = 1) -> Any:
    """Return a sparse row of length 1 for each item: tf-idf over its words, tags and links."""
    items = case.data.items
    tokenise = TfidfVectorizer(stop_words="english").build_analyzer()
    words = [tokenise(f"{item.title or ''} {item.text or ''}") for item in items]
    tags = [item.tags for item in items]

    parts = []
    for weight, documents in ((word_weight, words), (1, tags), (1, _neighbourhoods(case))):
        if any(documents):
            vectoriser = TfidfVectorizer(analyzer=list, min_df=2, sublinear_tf=True)
            parts.append(weight * vectoriser.fit_transform(documents))
    return sparse.csr_matrix(normalize(sparse.hstack(parts)), dtype=np.float32)


def _neighbourhoods(case: Case) -> list[list[int]]:
    """Return each item's own key and those that it is linked with, or nothing if it has no link."""
    linked: list[list[int]] = [[] for _ in case.data.items]
    for item, related in case.data.links.tolist():
        linked[item].append(related)
        linked[related].append(item)
    return [[item, *others] if others else [] for item, others in enumerate(linked)]


def minilm_embeddings(case: Case) -> Matrix:
    """Return the embedding by all-MiniLM-L6-v2 of the start of each item's title, tags and text."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM_REPOSITORY, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = None
    encode = tokenizer.compile().encode

    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(hf_hub_download(MINILM_REPOSITORY, "onnx/model.onnx"), options)

    embeddings = []
    for item in case.data.items:
        text = ". ".join(filter(None, [item.title, ", ".join(item.tags), item.text]))
        tokens = np.array([encode(text).ids[:MINILM_MAX_TOKENS]], np.int64)
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        token_embeddings = session.run(None, inputs)[0][0]
        embeddings.append(token_embeddings.mean(axis=0))
    return normalize(np.array(embeddings))
