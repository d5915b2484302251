"""Item content in the form that the peers take it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks.cases import Case
from braid.arrays import Matrix


def item_features(case: Case, word_weight: float = 1) -> Any:
    """Rows of unit length: tf-idf over each item's words, tags and linked items."""
    items = case.data.items
    neighbours = [[item.key] for item in items]
    for item, related in case.data.links.tolist():
        neighbours[item].append(related)
        neighbours[related].append(item)
    words = TfidfVectorizer(stop_words="english").build_analyzer()
    sources = [
        (word_weight, [words(f"{item.title or ''} {item.text or ''}") for item in items]),
        (1, [item.tags for item in items]),
        (1, [linked if len(linked) > 1 else [] for linked in neighbours]),
    ]
    parts = [
        weight * TfidfVectorizer(analyzer=list, min_df=2, sublinear_tf=True).fit_transform(source)
        for weight, source in sources
        if any(source)
    ]
    return sparse.csr_matrix(normalize(sparse.hstack(parts)), dtype=np.float32)


def minilm_embeddings(case: Case) -> Matrix:
    """all-MiniLM-L6-v2 over the first 128 tokens of each item's title, tags and text."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    repository = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    encode = tokenizer.compile().encode
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(hf_hub_download(repository, "onnx/model.onnx"), options)
    vectors = []
    for item in case.data.items:
        text = ". ".join(filter(None, [item.title, ", ".join(item.tags), item.text]))
        ids = np.array([encode(text).ids[:128]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vectors.append(session.run(None, inputs)[0][0].mean(axis=0))
    return normalize(np.array(vectors))
