import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import ROOT, Arc, InputError, Sentence
from gcn_nmt.formats.sentences import read_sentences

WORDS = st.sampled_from(
    [*"<s> </s> <pad> <unk> _ # Y 1-2 a|b c=d %20 ▁ 😀 猫 \u200b".split(" "), "a\xa0b", "1 000"]
)
LABELS = st.sampled_from(["ARG0", "ARGM-TMP", "nmod:poss", "a,b|c"])
TREE_ROWS = ["1 Ana Ana PROPN _ _ 2 nsubj", "2 sold sell VERB _ _ 0 root", "3 it it PRON _ _ 2 obj"]
EXPECTED_TREE = (Arc(1, 0, "nsubj"), Arc(ROOT, 1, "root"), Arc(1, 2, "obj"))
EXPECTED_ROLES = (Arc(1, 0, "A0"), Arc(1, 2, "A1"))
TREE_COLUMNS = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL"
PROPOSITION_COLUMNS = "UP:PRED UP:ARGHEADS UP:ARGSPANS"


def build_table(*row_endings, columns=None):
    """Return `TREE_ROWS`, each followed by its space-separated `row_endings`, as a CoNLL table."""
    header = f"# global.columns = {columns}\n" if columns else ""
    rows = [f"{row} {ending}\n" for row, ending in zip(TREE_ROWS, row_endings, strict=True)]
    return header + "".join(rows).replace(" ", "\t")


PLAIN_TABLE = build_table("_ _", "_ _", "_ _")
MERGED_ENDINGS = ("_ _ _", "sell.01 A0:1|A1:3 A0:1-1|A1:3-3", "_ _ _")
LONG_MERGED_ENDINGS = [f"_ _ {ending}" for ending in MERGED_ENDINGS]


@st.composite
def generate_sentence(draw):
    words = tuple(draw(st.lists(WORDS, min_size=1, max_size=5)))
    indices = st.integers(0, len(words) - 1)
    heads = indices | st.just(ROOT)
    graphs = {"syn": tuple(Arc(draw(heads), index, draw(LABELS)) for index in range(len(words)))}
    tags = {"upos": ("X",) * len(words)}
    if draw(st.booleans()):
        roles = draw(st.dictionaries(st.tuples(indices, indices), LABELS))
        graphs["sem"] = tuple(sorted(Arc(*endpoints, label) for endpoints, label in roles.items()))
        frame_names = [""] * len(words)
        for predicate in {head for head, _ in roles} | draw(st.sets(indices)):
            frame_names[predicate] = f"{words[predicate]}.01"
        tags["frame"] = tuple(frame_names)
    text = " ".join(" ".join(words).split())
    return Sentence(words, graphs, tags, text)


@pytest.mark.parametrize("format", ["conllu", "jsonl", "propositions"])
@given(st.lists(generate_sentence(), max_size=3))
def test_sentences_round_trip(parse_sentences, format_sentences, format, sentences):
    assert parse_sentences(format_sentences(sentences, format), format) == sentences


@pytest.mark.parametrize("format", ["conllu", "jsonl"])
def test_empty_sentences_round_trip(parse_sentences, format_sentences, format):
    sentences = [Sentence((), {"syn": (), "sem": ()}, text="")] * 2
    assert parse_sentences(format_sentences(sentences, format), format) == sentences


def summarize_for_conll2009(sentence):
    """Return what CoNLL-2009 stores: cells have no whitespace, and `|` separates two roles."""
    frames = []
    for predicate, name, arguments in sentence.frames:
        roles = set()
        for word, label in arguments:
            roles.update((word, role) for role in label.split("|"))
        frames.append((predicate, "_".join(name.split()), roles))
    words = ["_".join(word.split()) for word in sentence.words]
    return words, sentence.graphs["syn"], frames


@given(st.lists(generate_sentence(), max_size=3))
def test_conll2009_round_trips_what_it_can_store(parse_sentences, format_sentences, sentences):
    reread = parse_sentences(format_sentences(sentences, "conll2009"), "conll2009")
    actual = [summarize_for_conll2009(sentence) for sentence in reread]
    expected = [summarize_for_conll2009(sentence) for sentence in sentences]
    assert actual == expected


@pytest.mark.parametrize(
    "sentence",
    [
        pytest.param(Sentence(("a\tb",)), id="tab"),
        pytest.param(Sentence(("a", "b"), {"syn": (Arc(0, 1, "x"), Arc(0, 1, "y"))}), id="heads"),
        pytest.param(Sentence(("a",), {"sem": (Arc(ROOT, 0, "A0"),)}), id="no predicate"),
    ],
)
def test_conllu_refuses_what_only_jsonl_can_store(parse_sentences, format_sentences, sentence):
    with pytest.raises(InputError, match="JSON Lines"):
        format_sentences([sentence], "conllu")
    assert parse_sentences(format_sentences([sentence], "jsonl"), "jsonl") == [sentence]


def test_conllu_ranges_empty_nodes_and_comments_are_no_words(parse_sentences):
    rows = PLAIN_TABLE.splitlines()
    empty_cells = "\t_" * 9
    lines = ["# note", rows[0], f"2-3\tsoldit{empty_cells}", rows[1], f"2.1{empty_cells}", rows[2]]
    [sentence] = parse_sentences("\n".join(lines))
    assert sentence.words == ("Ana", "sold", "it")
    assert sentence.graphs == {"syn": EXPECTED_TREE}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(build_table("_ _ _ A0", "_ _ sell.01 V", "_ _ _ A1"), id="1.0 English"),
        pytest.param(build_table("_ _ A0", "Y sell.01 _", "_ _ A1"), id="1.0 others"),
        pytest.param(
            build_table(*MERGED_ENDINGS, columns=f"{TREE_COLUMNS} {PROPOSITION_COLUMNS}"),
            id="2.0, 11 columns",
        ),
        pytest.param(
            build_table(
                *LONG_MERGED_ENDINGS, columns=f"{TREE_COLUMNS} DEPS MISC {PROPOSITION_COLUMNS}"
            ),
            id="2.0, 13 columns",
        ),
        pytest.param(build_table(*MERGED_ENDINGS), id="2.0, 11 columns, no header"),
        pytest.param(build_table(*LONG_MERGED_ENDINGS), id="2.0, 13 columns, no header"),
        pytest.param(
            build_table("_ _ _ _ A0", "_ _ Y sell.01 _", "_ _ _ _ A1"), id="2.0, converted"
        ),
    ],
)
def test_propositions_are_read_in_every_layout(parse_sentences, text):
    [sentence] = parse_sentences(text)
    assert sentence.graphs == {"syn": EXPECTED_TREE, "sem": EXPECTED_ROLES}
    assert sentence.tags["frame"] == ("", "sell.01", "")


def test_conllu_plus_header_applies_to_later_sentences(parse_sentences):
    first_block = build_table(*["_ _ _"] * 3, columns=f"{TREE_COLUMNS} {PROPOSITION_COLUMNS}")
    first, second = parse_sentences(first_block + "\n" + build_table(*MERGED_ENDINGS))
    assert first.graphs["sem"] == ()
    assert second.graphs["sem"] == EXPECTED_ROLES


def test_conllu_plus_columns_are_read_by_name(parse_sentences, format_sentences):
    header = "# global.columns = FORM PARSEME:MWE DEPREL HEAD\n"
    [sentence] = parse_sentences(header + "#\t_\tdep\t2\nGo\t1:VID\troot\t0\n")
    assert sentence.words == ("#", "Go")
    assert sentence.graphs == {"syn": (Arc(1, 0, "dep"), Arc(ROOT, 1, "root"))}
    assert "\t0\troot\t_\tPARSEME:MWE=1:VID\n" in format_sentences([sentence])


def test_propositions_distinguish_no_predicate_from_no_annotation(parse_sentences):
    annotated_block = build_table(*["_ _ _ "] * 3)
    unannotated_block = "# propbank = no-up\n" + build_table(*["_ _=  "] * 3)
    annotated, unannotated = parse_sentences(annotated_block + "\n" + unannotated_block)
    assert annotated.graphs["sem"] == ()
    assert "sem" not in unannotated.graphs


def test_propositions_are_recognized_by_a_later_sentence(parse_sentences, piped):
    text = PLAIN_TABLE + "\n" + build_table("_ _ A0", "Y sell.01 _", "_ _ A1")
    sentences = parse_sentences(text)
    assert sentences[0].graphs["sem"] == ()
    assert list(read_sentences(piped(text))) == sentences


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN_TABLE.replace("2\tobj", "4\tobj"), "conllu:3: '4' must be a word id"),
        (PLAIN_TABLE * 2, "conllu:4: .*blank line"),
        (build_table("_ _", "_ Roles=9:A0", "_ _"), "conllu:2: '9'"),
        (build_table("_ _ _ A0", "_ _ _ _", "_ _ _ _"), "conllu:1: found 0 predicates but 1"),
        ("# note\r" + PLAIN_TABLE.replace("\n", "\r"), "conllu:1: .*CR alone"),
        ("1.0" + PLAIN_TABLE[1:], "conllu:1: the word id is '1.0'"),
        ("1.1" + "\t_" * 9 + "\n\n" + PLAIN_TABLE, "conllu:2: .*1.1 but no word"),
        ("Plain text.\n", "conllu:1: .*columns"),
        (f"# global.columns = ID {PROPOSITION_COLUMNS}\n1\t_\t_\t_\n", "conllu:1: .*merge it"),
        (build_table("_", "_", "_", columns=TREE_COLUMNS), "conllu:2: .*9 .*expected the 8"),
    ],
)
def test_conll_errors_name_the_line(parse_sentences, text, message):
    with pytest.raises(InputError, match=message):
        parse_sentences(text)


def test_jsonl_error_names_the_line_of_an_arc_out_of_range(parse_sentences):
    text = '{"words": []}\n{"words": ["a"], "graphs": {"g": [[0, 1, "x"]]}}'
    with pytest.raises(InputError, match=r"jsonl:2: .*outside"):
        parse_sentences(text, "jsonl")


@pytest.mark.parametrize(
    ("name", "annotated_count", "predicate_count"),
    [("up-english-ewt/en_ewt-up-dev", 1974, 4977), ("up-chinese/zh-up-dev", 500, 1257)],
)
def test_real_propositions_have_all_predicates(real_data, name, annotated_count, predicate_count):
    sentences = list(read_sentences(real_data / f"{name}.conllu.gz"))
    assert sum("sem" in sentence.graphs for sentence in sentences) == annotated_count
    assert sum(len(sentence.predicates) for sentence in sentences) == predicate_count
