import numpy as np

from tests.helpers.op_cases import Case, sample


def texts(values):
    return np.array(np.frompyfunc(str.encode, 1, 1)(np.array(values, object)), object)


WORDS = texts([["Hello, World!", " a  b\tc "], ["", "Ünïcode 12 [x]\n"]])
PATTERNS = [
    *((r"[[:punct:]]", ""), (r"(\w)(\w)", r"\2\\\1\0"), (r"l*", "-"), (r"\s+$", "."), (r".*", "x")),
    *((r"\pL+", "w"), (r"[^\p{Lu}\d]", "_"), (r"(?i)hello.*", "hi"), (r"[\[\]]$", "")),
    (r"""[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']""", ""),
]
# Syntax that RE2 has and Python's `re` lacks or reads differently, and matches that are empty.
RE2_PATTERNS = [
    *(r"\p{Han}+", r"\P{Greek}", r"\p{^Lu}", r"[[:^alpha:]]", r"\Qa.b\E", r"\x{4e16}", r"\C"),
    *(r"(?U)a+", r"a(?i)B|c", r"(?i)é|k", r"(?i)\p{Lu}+", r"(?m)^", r"\s", r"a{,2}", r"(a|)+"),
    *("", "x*", r"\b", r"\B", "$", "|a", "a??", ".", "[^a]", "(?s).*"),
]
RE2_REFUSES = ["(", "a(?=b)", r"(a)\1", "a++", r"\Z", r"\p{Elvish}", "a{1001}", "[b-a]"]
REWRITES = ["\\", r"x\ny", r"x\2", r"\q\2", r"\\2", r"\10", r"<\1>", r"\g<1>", "é$1"]
INVALID_UTF8 = [b"a\xffb", b"\xe4\xb8", b"\xc0\x80a", b"\xf7\xbf\xbf\xbf", b"\xed\xa0\x80"]


def regex_cases():
    valid = ["世界 αβ😀", "aaa.b aB", "É\u212a\v\0", "a{,2}\nc\n", "ABC", ""]
    x = np.array([*texts(valid), *INVALID_UTF8], object)
    for pattern in RE2_PATTERNS:
        yield Case("RegexFullMatch", x, texts(f"(?:{pattern})*"))
        for everywhere in (False, True):
            yield Case("RegexReplace", x, texts(pattern), texts(r"<\0>"), replace_global=everywhere)
    for rewrite in REWRITES:
        for everywhere in (False, True):
            yield Case("RegexReplace", x, texts("(a)|b"), texts(rewrite), replace_global=everywhere)
    for pattern in [*texts(RE2_REFUSES), b"\xff"]:
        yield Case("RegexFullMatch", x, np.array(pattern, object), fails=True)
        yield Case("RegexReplace", x[:0], np.array(pattern, object), texts(""), fails=True)
    yield Case("RegexReplace", x, texts("a"), np.array(b"\xff", object))
    # A matcher that backtracks would not finish this.
    yield Case("StaticRegexFullMatch", texts("a" * 99), pattern="(a*)*b")


def cases(random):
    for dtype in ("float32", "float64", "int32", "uint8", "bool", "complex64", "float16"):
        yield Case("AsString", sample(random, (2, 2), dtype))
    for attrs in (
        {"precision": 2},
        {"scientific": True},
        {"shortest": True},
        {"width": 12, "fill": "0"},
    ):
        yield Case("AsString", np.float32([1.5, -1e-7, 123456789]), **attrs)
    yield Case("AsString", 42, width=5)
    yield Case("AsString", 42, precision=2, fails=True)
    yield Case("StringToNumber", texts(["1.5", " -2e3 ", "inf", "nan", "0x10"]))
    yield Case("StringToNumber", texts([["-7", " 12"]]), out_type="int64")
    for text, dtype in (
        ("", "float32"),
        ("1_0", "float32"),
        ("1.5", "int32"),
        ("3000000000", "int32"),
    ):
        yield Case("StringToNumber", texts(text), out_type=dtype, fails=True)
    yield Case("StringJoin", [WORDS, texts("é"), WORDS], separator="--")
    yield Case("StringJoin", [texts("a"), texts("b\0")])
    yield Case("StringJoin", [WORDS, WORDS[0]], fails=True)
    for axes in (0, [-1], [0, 1], [1, 0], []):
        for keep in (False, True):
            yield Case("ReduceJoin", WORDS, np.int32(axes), keep_dims=keep, separator="|")
    yield Case("ReduceJoin", WORDS[:0], 0)
    for op in ("StringLower", "StringUpper"):
        yield Case(op, WORDS)
        yield Case(op, WORDS, encoding="utf-8")
    yield Case("StringStrip", WORDS)
    for unit in ("BYTE", "UTF8_CHAR"):
        yield Case("StringLength", WORDS, unit=unit)
        yield Case("Substr", WORDS[:, 1], 1, 3, unit=unit)
        yield Case("Substr", WORDS[:, 1], [-4, 2], [9, -1], unit=unit)
    yield Case("Substr", WORDS, 1, 3, fails=True)
    for separator in ("", " ", "l,", ", "):
        for flag in (False, True):
            yield Case("StringSplit", WORDS.ravel(), texts(separator), skip_empty=flag)
            yield Case("StringSplitV2", WORDS.ravel(), texts(separator), maxsplit=1 if flag else -1)
    for pattern, rewrite in PATTERNS:
        yield Case("StaticRegexFullMatch", WORDS, pattern=pattern)
        yield Case("StaticRegexReplace", WORDS, pattern=pattern, rewrite=rewrite)
        yield Case("RegexReplace", WORDS, texts(pattern), texts(rewrite), replace_global=False)
    yield Case("RegexFullMatch", WORDS, texts("H.*"))
    yield Case("StaticRegexFullMatch", WORDS, pattern="(", fails=True)
    yield from regex_cases()
    raw = texts(["abcdefgh", "1234567\0"])
    for dtype in ("uint8", "int16", "float32", "complex64"):
        for is_little in (True, False):
            yield Case("DecodeRaw", raw, out_type=dtype, little_endian=is_little)
    yield Case("DecodeRaw", raw[:0], out_type="int32")
    yield Case("DecodeRaw", WORDS, out_type="uint8", fails=True)
    yield Case("DecodeRaw", texts("abc"), out_type="int16", fails=True)
    for pad in (False, True):
        yield Case("EncodeBase64", WORDS, pad=pad)
    yield Case("DecodeBase64", texts(["YQ", "YQ==", "", "-_8"]))
    yield Case("DecodeBase64", texts("+/8="), fails=True)
    every_length = np.array([random.bytes(size) for size in range(140)], object)
    yield Case("StringToHashBucketFast", every_length, num_buckets=2**61 - 1)

    lengths = texts(["abcdefghijklmnopq"[:count] for count in range(18)])
    yield Case("StringToHashBucket", lengths, num_buckets=2**40)
    yield Case("StringToHashBucketStrong", lengths, num_buckets=2**40, key=[3, 2**50])
    yield Case("StringToHashBucketStrong", every_length, num_buckets=2**61 - 1, key=[-1, -(2**63)])
    for x in (sample(random, (7, 2, 2)), WORDS, texts("a"), np.int32([]), np.array([True, False])):
        for edge in (3, -1):
            yield Case("StringFormat", [x, np.int32(1)], template="<%s and %s>", summarize=edge)
