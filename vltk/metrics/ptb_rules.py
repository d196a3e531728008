"""What counts as one Treebank token, and how it is spelled.

The patterns read the outline of a text (see `ptb_characters`). A repeat that could run far and
then fail has an upper bound, which keeps the time linear in the length of the text.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from vltk.metrics.ptb_characters import MARK, OTHER_DIGIT, OTHER_LETTER, SYMBOLS

# Each splits after its third letter: "gon na", "can not".
SPLIT_WORDS = frozenset(["cannot", "gonna", "gotta", "wanna", "gimme", "lemme"])

_LETTER = f"[A-Za-z{OTHER_LETTER}]"
_DIGIT = f"[0-9{OTHER_DIGIT}]"
_LETTER_OR_DIGIT = f"[A-Za-z0-9{OTHER_LETTER}{OTHER_DIGIT}]"
_WORD_LETTER = f"(?:[A-Za-z{OTHER_LETTER}{MARK}]|&[aeiouAEIOU](?i:acute|grave|uml);)"
_WORD_PART = f"{_WORD_LETTER}(?:{_WORD_LETTER}|{_DIGIT})*+"
_WORD = f"{_WORD_PART}(?:[.!?]{_WORD_PART})*+"

_APOSTROPHE = r"(?:['\x92\u2019]|&apos;)"
_LOOSE_APOSTROPHE = r"(?:['`\x91\x92\u2018\u2019\u201b]|&apos;)"
_CLITIC = f"{_APOSTROPHE}(?i:[msd]|re|ve|ll)"
_NEGATION = f"[nN]{_LOOSE_APOSTROPHE}[tT]"

_INITIALS = r"[A-Za-z](?:\.[A-Za-z]){1,64}"
_COMPOUND_PART = f"(?:[dDoOlL]{_LOOSE_APOSTROPHE}{_LETTER_OR_DIGIT})?{_LETTER_OR_DIGIT}+"
_COMPOUND = rf"{_COMPOUND_PART}(?:[-_\u058a\u2010\u2011]{_COMPOUND_PART})*"
_DOTTED_COMPOUND = rf"[A-Za-z0-9][A-Za-z0-9.,]{{0,64}}+(?:-(?:{_INITIALS}\.|[A-Za-z0-9]+))+"
_JOINED_CAPITALS = r"[A-Z]+(?:(?:&(?i:amp);|[+&])[A-Z]+)+"
_SLASHED_PART = "[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"

_TAG_NAME = "[A-Za-z][A-Za-z0-9_:.-]{0,64}"
_TAG_ATTRIBUTE = f""" +{_TAG_NAME}(?: *= *(?:"[^"\n]{{0,256}}"|'[^'\n]{{0,256}}'))?"""
_TAG = (
    f"<(?:[!?][A-Za-z-][^>\n]{{0,256}}|{_TAG_NAME}(?:{_TAG_ATTRIBUTE}){{0,32}} *+/? *+"
    f"|/{_TAG_NAME} *)>"
)
_URL_END = r"""[^\s"<>|.!?(){},-]"""
_URL_PATH = rf"""/[^\s"<>|()]+{_URL_END}"""
_WWW_HOST = r"""(?i:www)\.(?:[^\s"<>|.!?(){},]{1,64}+\.){1,8}[A-Za-z]{2,4}"""
_BARE_HOST = r"""(?:[^\s"`'<>|.!?(){},-_$]{1,64}+\.){1,8}(?i:com|net|org|edu)"""
_FILE_TYPES = (
    "bat|bmp|c|cgi|class|cpp|dll|doc|docx|exe|gif|gz|h|htm|html|jar|java|jpeg|jpg|mov|mp3|pdf|php"
    "|pl|png|ppt|ps|py|sql|tar|txt|wav|x|xml|zip"
)

# Months, days, states and companies, which may end a sentence.
_CLOSING_ABBREVIATIONS = (
    "(?i:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|thurs|fri"
    "|ala|ariz|calif|colo|conn|ct|dak|fla|ga|ind|kans?|ky|md|mich|minn|mo|mont|neb|nev|okla|penn"
    "|tenn|va|vt|wisc?|wyo|assn|bancorp|bhd|bros|cos?|corp|inc|intl|ltd|plc|rt|sys|univ"
    r"|al|bldg|blvd|ed\.d|esq|est|etc|ext|jr|ph\.d|rd|seq|sq|sr|tel|pp?t(?-i:[ey])s?)"
    # In lower case these are ordinary words.
    "|(?=[A-Z])(?i:ark|az|del|ill|la|mass|miss|ore|pa|tex|wash)"
)
# Titles and the like, which lead on to another word.
_LEADING_ABBREVIATIONS = (
    "(?i:adj|adm|adv|alex|assoc|asst|attys?|ave|brig|capt|cf|cie|cmdr|col|comdr|cpl|dept|det|drs?"
    "|elec|ens|ft|gen|govs?|hon|insp|invt|jos|lieut|lt|maj|messrs|mlle|mme|mrs?|ms|msgr|mt|natl"
    "|pfc|ph|pres|profs?|pvt|reps?|rev|sens?|sfc|sgt|spc|ste?|supts?|treas|vs|wm|m(?-i:[ft])g)"
)
_ABBREVIATIONS_BEFORE_NUMBERS = "(?i:art|ca|figs?|nos?|op|pp|prop)"
_SENTENCE_OPENERS = (
    "(?=[A-Z])(?i:a|about|according|additionally|after|an|as|at|but|earlier|he|her|here|however"
    r"|if|in|it|last|many|more|mr\.|ms\.|now|once|one|other|our|she|since|so|some|such|that|the"
    "|their|then|there|these|they|this|we|what|when|while|yet|you)"
)

_ROUND_BRACKETS = {"(": "-LRB-", ")": "-RRB-"}
_QUOTES = {
    **dict.fromkeys("\x91\u2018\u201b\u2039", "`"),
    **dict.fromkeys(["\x92", "\u2019", "\u203a", "&apos;"], "'"),
    **dict.fromkeys("\x93\u201c\xab", "``"),
    **dict.fromkeys("\x94\u201d\xbb", "''"),
}
_RENAMED = {
    **_ROUND_BRACKETS,
    **{"[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"},
    **{"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"},
    **{"¢": "cents", "£": "#", "€": "$", "¤": "$", "₠": "$", "\x80": "$"},
    **{"&amp;": "&", "&lt;": "<", "&gt;": ">"},
}


class Rule(NamedTuple):
    """The group `token` is the token. What follows it in the match only adds to its length."""

    pattern: re.Pattern[str]
    spell: Callable[[str], str]


@cache
def rules() -> tuple[Rule, ...]:
    """Every rule. The longest match wins, and the earlier rule on a tie."""
    return (
        *_contraction_rules(),
        *_word_rules(),
        *_number_rules(),
        *_abbreviation_rules(),
        *_internet_rules(),
        *_compound_rules(),
        *_punctuation_rules(),
    )


def _contraction_rules() -> list[Rule]:
    straighten = _replacing(_QUOTES)
    return [
        *(_rule(f"(?i:{word[:3]})", then=f"(?i:{word[3:]})") for word in sorted(SPLIT_WORDS)),
        _rule("'[tT]", then="(?i:is|was)"),
        _rule(_WORD, then=_CLITIC),
        _rule("[A-Za-z]*[A-MO-Za-mo-z]", then=_NEGATION),
        _rule(_CLITIC, then="[^A-Za-z]", spell=straighten),
        _rule(_NEGATION, then="[^A-Za-z]", spell=straighten),
    ]


def _word_rules() -> list[Rule]:
    return [
        _rule(_WORD),
        _rule(f"{_APOSTROPHE}(?i:n{_APOSTROPHE}|em|till?|cause|[2-9]0s)"),
        _rule(r"'[nN](?=\s)|(?:[\x92\u2019]|&apos;)[nN]"),
        _rule(f"(?i:[ldj]|dunkin|somethin|ol){_APOSTROPHE}"),
        _rule(f"[yY]{_APOSTROPHE}", then=_LETTER),
        _rule(f"[A-HJ-XZn]{_LOOSE_APOSTROPHE}{_LETTER}{{2,}}"),
        _rule(f"{_LETTER}+[aeiouyAEIOUY]{_LOOSE_APOSTROPHE}[aeiouA-Z]{_LETTER}*"),
        _rule(
            r"(?i:cont'd\.?|nor'easter|c'mon|e'er|s'mores|ev'ry|li'l|nat'l"
            f"|o{_LOOSE_APOSTROPHE}o)"
        ),
    ]


def _internet_rules() -> list[Rule]:
    return [
        _rule(_TAG, spell=_as_one_token),
        _rule(rf"""(?i:https?)://[^\s"<>|(){{}}]+{_URL_END}"""),
        _rule(f"{_WWW_HOST}(?:{_URL_PATH})?"),
        _rule(f"{_BARE_HOST}(?:{_URL_PATH})?"),
        _rule(
            r"""(?:<|&lt;)?[A-Za-z0-9][^\s"<>|(){}]{0,64}@"""
            r"""(?:[^\s"<>|(){}.]++\.)*[^\s"<>|(){}.]+>?"""
        ),
        _rule(f"@[A-Za-z_][A-Za-z0-9_]*|#{_WORD_LETTER}+"),
        _rule(
            rf"(?:{_LETTER_OR_DIGIT}++\.){{1,16}}(?i:{_FILE_TYPES})",
            then=r"[\s.?!,]",
        ),
    ]


def _number_rules() -> list[Rule]:
    return [
        _rule(f"{_DIGIT}{{1,2}}[-/]{_DIGIT}{{1,2}}[-/]{_DIGIT}{{2,4}}"),
        _rule(rf"[-+]?(?:{_DIGIT}*(?:[.:,\u066b\u066c]{_DIGIT}+)+|{_DIGIT}+)"),
        _rule(r"[⁺⁻₊₋]?(?:[⁰¹²³⁴-⁹]+|[₀-₉]+)|[⁺-⁾₊-₎]"),
        _rule(
            rf"(?:{_DIGIT}{{1,4}}[- ])?{_DIGIT}{{1,4}}(?:\\?/|\u2044){_DIGIT}{{1,4}}",
            spell=_as_one_token,
        ),
        _rule(f"{_APOSTROPHE}[0-9]{{2}}", then=r"\s"),
        _rule(r"[A-Z]*\$"),
        # Telephone numbers.
        _rule(
            r"(?:\([0-9]{2,3}\) ?|\+{0,2}(?:[0-9]{2,4}[- ])?[0-9]{2,4}[- ])"
            "[0-9]{3,4}[- ]?[0-9]{3,5}",
            spell=_with_named_brackets,
        ),
    ]


def _abbreviation_rules() -> list[Rule]:
    return [
        _rule("[A-Za-z]", then=rf"\.\s+(?:{_SENTENCE_OPENERS}|{_TAG})\s"),
        _rule(rf"(?:{_CLOSING_ABBREVIATIONS})\.", then=r"[\s\S]{2}"),
        _rule(rf"(?:{_INITIALS}|{_LEADING_ABBREVIATIONS}|[A-Za-z])\."),
        _rule(rf"{_ABBREVIATIONS_BEFORE_NUMBERS}\.", then=rf"\s?{_DIGIT}"),
        # A full stop before a comma cannot be ending a sentence.
        *(
            _rule(rf"(?:{word})\.", then=r"[,;:\u3001]")
            for word in (_WORD, _COMPOUND, _DOTTED_COMPOUND, _JOINED_CAPITALS)
        ),
    ]


def _compound_rules() -> list[Rule]:
    return [
        _rule(_COMPOUND),
        _rule(_DOTTED_COMPOUND),
        _rule(rf"{_SLASHED_PART}(?:\\?/{_SLASHED_PART}){{1,2}}"),
        _rule(_JOINED_CAPITALS, spell=_replacing({"&amp;": "&", "&AMP;": "&"})),
        _rule(r"(?i:anti-|pro-|c\+\+|[cf]#|s&p-500|s&ls|-[lr][rsc]b-)"),
    ]


def _punctuation_rules() -> list[Rule]:
    eye = "[-^x=~<>']"
    return [
        _rule(r"(?:[\x92\u2019]|&apos;)(?i:[msd]|re|ve|ll)", spell=_replacing(_QUOTES)),
        _rule(_NEGATION, spell=_replacing(_QUOTES)),
        # Emoticons, such as :-) and (^_^).
        _rule(
            r"[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]]",
            then="[^A-Za-z0-9]",
            spell=_with_named_brackets,
        ),
        _rule(
            rf"{eye}_{eye}|\({eye}[_.]?{eye}\)|\([\^x=~<>']-[\^x=~<>'`]\)",
            spell=_with_named_brackets,
        ),
        _rule(r"""\.{3,5}|-{2,4}|''|"|&(?i:quot|nbsp|md|mdash|ndash);""", spell=_dropped),
        _rule(r"&apos;|[`\x91-\x94\u2018-\u201f\u2039\u203a«»]{1,2}", spell=_replacing(_QUOTES)),
        _rule("|".join(map(re.escape, _RENAMED)), spell=_RENAMED.__getitem__),
        _rule("&(?i:amp|lt|gt);", spell=lambda entity: _RENAMED[entity.lower()]),
        _rule(r"&#[0-9]+;|[?!]+|-+|@+|#+|_+|\*+|(?:\\\*){1,3}|<<|>>"),
        _rule(f"[{SYMBOLS}]"),
        _rule(".", spell=_dropped),
    ]


def _rule(token: str, *, then: str = "", spell: Callable[[str], str] = str) -> Rule:
    return Rule(re.compile(f"(?P<token>{token})(?:{then})"), spell)


def _replacing(replacements: Mapping[str, str]) -> Callable[[str], str]:
    def spell(token: str) -> str:
        for old, new in replacements.items():
            token = token.replace(old, new)
        return token

    return spell


def _as_one_token(token: str) -> str:
    return re.sub(r"\s", "\N{NO-BREAK SPACE}", token)


def _with_named_brackets(token: str) -> str:
    return _replacing(_ROUND_BRACKETS)(_as_one_token(token))


def _dropped(token: str) -> str:
    return ""
