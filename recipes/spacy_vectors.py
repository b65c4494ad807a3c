"""Write a spaCy pipeline's word vectors as a GloVe text file, most frequent word first.

    python recipes/spacy_vectors.py en_core_web_lg vectors.txt

The published results use these vectors (CC0) where the papers use GloVe.
"""

import sys
from pathlib import Path

import spacy


def main(pipeline_name: str, output_path: Path) -> None:
    vocabulary = spacy.load(pipeline_name).vocab
    vectors = vocabulary.vectors
    values_format = " %.4g" * vocabulary.vectors_length + "\n"
    with output_path.open("w", encoding="utf-8") as file:
        for key, row_index in vectors.key2row.items():  # keys are by frequency, and rows are not
            word = vocabulary.strings[key]
            is_single_field = word.split() == [word]  # not empty, and without whitespace
            if is_single_field:
                values = tuple(vectors.data[row_index].tolist())
                file.write(word + values_format % values)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
