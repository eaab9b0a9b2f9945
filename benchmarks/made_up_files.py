"""Short made-up files, in which a few words are as common as a benchmark needs them to be."""

import random
from collections.abc import Iterator

# Each of these words is in this share of the files.
WORDS = {"every": 1.0, "tenth": 0.1, "hundredth": 0.01, "rare": 0.0001}
# This word is in ten files, however many there are.
SINGULAR, SINGULAR_FILES = "singular", 10


def titles_and_texts(files: int) -> Iterator[tuple[str, str]]:
    rng, syllables = random.Random(1), [c + v for c in "bdfgklmnprst" for v in "aeiou"]
    vocabulary = ["".join(rng.choices(syllables, k=4)) for _ in range(50_000)]
    for number in range(files):
        text = [word for word, share in WORDS.items() if rng.random() < share]
        text += [SINGULAR] if number % (files // SINGULAR_FILES) == 0 else []
        yield " ".join(rng.choices(vocabulary, k=3)), " ".join(text + rng.choices(vocabulary, k=20))
