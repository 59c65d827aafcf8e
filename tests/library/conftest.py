import random

import pytest

import lmstream
from benchmarks import corpora

TOPICS = {
    "sport": "goal match team striker league coach keeper season",
    "finance": "bank stock rate bond market profit loan shares",
    "space": "rocket orbit launch moon probe satellite planet crew",
}
FILLER = ["the", "a", "of", "and", "today", "said", "new", "after", "more", "people", "year"]


def documents(count, topics=("sport", "finance"), seed=0, noise=0.1):
    """Short texts on the topics in turn. `noise` is the share of words from any topic."""
    rng = random.Random(seed)
    anything = " ".join(TOPICS.values()).split()

    def word(topic):
        draw = rng.random()
        if draw < noise:
            return rng.choice(anything)
        return rng.choice(TOPICS[topic].split() if draw < noise + 0.3 else FILLER)

    labels = [topics[number % len(topics)] for number in range(count)]
    return [" ".join(word(label) for _ in range(14)) for label in labels], labels


@pytest.fixture(scope="session")
def model():
    return lmstream.train(*documents(200, noise=0))


def corpus(name, split):
    if not corpora.path(name, split).exists():
        pytest.skip(f"set LMSTREAM_CORPORA to a folder that holds {name}")
    return corpora.load(name, split)
