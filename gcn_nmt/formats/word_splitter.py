"""Split English text into the syntactic words of Universal Dependencies English-EWT 2.16."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

_ABBREVIATIONS = (
    "mr|mrs|ms|dr|drs|prof|st|mt|ft|jr|sr|lt|col|sgt|capt|gov|sen|inc|corp|co|ltd|bros|dept|ave"
    "|blvd|rd|etc|vs|v|eg|ie|cf|approx|ext|attn|vol|oz|lbs?|yrs|ph\\.d"
    "|jan|feb|apr|aug|sept?|oct|nov|dec|tues?|thur?s?|fri"
    "|(?-i:Gen|Rev|Reps?|Mon|Wed|Sat|Mar)"  # ordinary words when in lower case
)
# These stay attached to a word by their hyphen.
_PREFIXES = (
    "e|x|anti|bi|co|counter|de|ex|inter|intra|macro|micro|mid|mis|multi|neo|non|over|post|pre|pro"
    "|pseudo|re|semi|socio|sub|tri|ultra|un|vice"
)
# Top-level domains and file name extensions.
_SUFFIXES = "com|org|net|edu|gov|info|uk|ca|docx?|xlsx?|pdf|txt|html?|jpe?g|gif|png|ppt|zip"
_UNITS = (
    "[ap]\\.?m|[kcm]?m|[km]?g|[kmgt]b|k|b|bn|ml|mph|ft|in|lbs?|oz|h|hrs?|hours?|mins?|minutes|days?"
    "|weeks?|months?|yrs?|years?"
)
_END = r"(?![^\W_])"  # no letter or digit follows

# The first alternative that matches is used. An alternative that can fail after a long prefix has
# bounded quantifiers, so that the time is linear in the length of the text.
_WORD = re.compile(
    rf"""
      (?:https?://|www\.|mailto:) [^<>"“”]* [\w/=]                  # URL
    | \w[\w.+-]{{0,63}} @ \w+ (?:[.-]\w+)*                          # e-mail address
    | \w[\w.\#-]{{0,63}} \. (?:{_SUFFIXES}) \b (?:/[\w/.-]*[\w/])?  # host or file
    | </?(?:s|pad|unk)> | &(?:amp|quot|apos|lt|gt);
    | [a-z](?:\.[a-z]){{1,5}} {_END} (?:\.(?!\.\.))?                # U.S. and U.S
    | (?:{_ABBREVIATIONS}|(?-i:[A-HJ-Z])) \. (?!\.\.) | (?-i:US|AU?|C|HK|NZ)\$
    | (?:b/[ct]|w/o|w/out|c/o|n/a) {_END} | w/ | [a-z]{{1,3}}&[a-z]{{1,2}} {_END}
    | (?:\d-)? (?:\d{{3}}[-/])? \d{{3}}-\d{{4}} \b | (?:x?\d|\d{{5}})-\d{{4}} \b  # phone, zip code
    | \d\d?-\d\d?-\d{{2,4}} \b | \d{{4}}-\d\d-\d\d \b | \d\d?/\d\d?(?:/\d{{2,4}})? \b  # date
    | '\d\ds? {_END} (?!') | \d{{1,3}}0's {_END}                    # '68, 80's
    | \d+ (?:[.,:]\d+)+ (?:s{_END})? | (?<![\w.])\.\d+
    | \d+ (?=(?:{_UNITS}){_END})
    | (?<=[^\W_]) (?:n't|'(?:s|m|d|ll|re|ve)) {_END} | ^'(?:s|m|d|ll|re|ve|em|til) {_END} (?!')
    | (?:(?:{_PREFIXES})-)* [^\W_]                                  # a word, up to any clitic
      (?: (?!n't{_END}) [^\W_] | _(?=[^\W_]) | '(?!(?:s|m|d|ll|re|ve){_END})(?=[^\W\d_]) )*
    | [:;=]-?(?:[()]+|[dp/]){_END} | \^_*\^ | -_- | <3\b            # emoticon
    | [.!?…]+ | [-=]+>+ | [-=]+ | '' | ([*+_<>~$\#,/])\1* | .
    """,
    re.VERBOSE | re.IGNORECASE,
)

# Two words that are written as one; each group captures a first word. Ambiguous forms (its, ill,
# were, lets) are not split.
_FUSED_WORDS = re.compile(
    r"(can)not|(gon|wan)na|(got|out)ta|(a)lot|(i)(?:m|ve)|(you|they)(?:re|ve)|(that|what|there)s"
    r"|(do|does|did|is|are|was|were|has|have|had|ca|wo|ai|could|would|should)nt",
    re.IGNORECASE,
)
_FINAL_PERIOD = re.compile(r"""(?<=\w)\.["'”)\]]*$""")
_CHUNK = re.compile(r"\S+")
_MAX_CACHED_CHUNK_LENGTH = 40  # longer chunks seldom recur, and would fill the cache with gigabytes

_REGIONAL_INDICATORS = range(0x1F1E6, 0x1F200)  # two of these form a flag emoji
_SKIN_TONE_MODIFIERS = range(0x1F3FB, 0x1F400)
_ZERO_WIDTH_JOINER = "\u200d"
_EXTENDING_CATEGORIES = ("Mn", "Mc", "Me", "Cf")  # combining marks and format characters
_EMOJI_CATEGORIES = ("So", "Sm", "Cn")  # Cn: an emoji newer than this Python's Unicode tables


def find_word_spans(text: str) -> list[tuple[int, int]]:
    """Return the half-open character offsets of the words, which cover all but the whitespace."""
    spans: list[tuple[int, int]] = []
    text_end = len(text.rstrip())
    for chunk in _CHUNK.finditer(text):
        chunk_start, chunk_end = chunk.span()
        is_short = chunk_end - chunk_start <= _MAX_CACHED_CHUNK_LENGTH
        split_chunk = _split_chunk_cached if is_short else _split_chunk
        for start, end in split_chunk(chunk[0], chunk_end == text_end):
            spans.append((chunk_start + start, chunk_start + end))
    return spans


def _split_chunk(chunk: str, is_last_chunk: bool) -> tuple[tuple[int, int], ...]:
    """Return the word spans of `chunk`, which has no whitespace.

    The patterns match only the first character of each grapheme cluster, so none is split.
    """
    grapheme_starts = _find_grapheme_starts(chunk)
    base_characters = "".join(chunk[offset] for offset in grapheme_starts)
    normalized = base_characters.replace("’", "'").replace("`", "'")
    word_starts = set()
    for word in _WORD.finditer(normalized):
        word_starts.add(word.start())
        fused_words = _FUSED_WORDS.fullmatch(word[0])
        if fused_words:
            first_word = fused_words[fused_words.lastindex or 0]
            word_starts.add(word.start() + len(first_word))
    # A period that ends both an abbreviation and the sentence is a word of its own.
    final_period = _FINAL_PERIOD.search(normalized) if is_last_chunk else None
    if final_period:
        word_starts.add(final_period.start())
    boundaries = [grapheme_starts[start] for start in sorted(word_starts - {0})]
    return tuple(pairwise([0, *boundaries, len(chunk)]))


_split_chunk_cached = lru_cache(maxsize=1 << 16)(_split_chunk)


def _find_grapheme_starts(chunk: str) -> list[int]:
    """Return the offset of each character that is no combining mark or continuation of an emoji."""
    if chunk.isascii():
        return list(range(len(chunk)))
    starts = []
    is_flag_incomplete = False
    for offset, character in enumerate(chunk):
        category = unicodedata.category(character)
        is_regional_indicator = ord(character) in _REGIONAL_INDICATORS
        extends_previous = (
            category in _EXTENDING_CATEGORIES
            or ord(character) in _SKIN_TONE_MODIFIERS
            or (is_flag_incomplete and is_regional_indicator)
            or (category in _EMOJI_CATEGORIES and chunk[offset - 1 : offset] == _ZERO_WIDTH_JOINER)
        )
        is_flag_incomplete = is_regional_indicator and not is_flag_incomplete
        if not extends_previous:
            starts.append(offset)
    return starts
