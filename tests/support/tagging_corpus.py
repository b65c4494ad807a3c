"""Synthetic sentences whose spans only the tree reveals: `Ana met Bo`, or `Ana met Bo Cy`.

The subject is a span of type SUBJ, on either side of the verb. A name of two words is one span.
"""

import json
import random

NAMES = ["Ana", "Bo", "Cy", "Di", "Ed"]


def generate_record(rng):
    left_length = rng.choice([1, 2])
    right_length = rng.choice([1, 2])
    words = [*rng.sample(NAMES, left_length), "met", *rng.sample(NAMES, right_length)]
    verb = left_length
    spans = [(0, verb), (verb + 1, len(words))]
    rng.shuffle(spans)
    arcs = [[-1, verb, "root"]]
    for (start, end), label in zip(spans, ["nsubj", "obj"], strict=True):
        arcs.append([verb, start, label])
        arcs += [[start, word, "flat"] for word in range(start + 1, end)]
    upos = ["VERB" if word == "met" else "PROPN" for word in words]
    subject = [*spans[0], "SUBJ"]
    return {"words": words, "tags": {"upos": upos}, "graphs": {"syn": arcs}, "spans": [subject]}


def write_corpus(path, sentence_count, seed):
    """Write JSON Lines to `path`, and return it."""
    rng = random.Random(seed)
    path.write_text("".join(json.dumps(generate_record(rng)) + "\n" for _ in range(sentence_count)))
    return path
