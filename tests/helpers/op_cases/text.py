import numpy as np

from tests.helpers.op_cases import Case
from tests.helpers.op_cases.sparse import longs
from tests.helpers.op_cases.strings import WORDS, texts


def cases(random):
    broken = np.array([b"a\xffb\x01", b"\xe2\x82"], object)
    for op in ("UnicodeDecode", "UnicodeDecodeWithOffsets"):
        yield Case(op, WORDS, input_encoding="UTF-8")
        yield Case(op, broken, input_encoding="UTF-8", replace_control_characters=True)
        yield Case(op, broken, input_encoding="UTF-8", errors="ignore")
        yield Case(op, broken, input_encoding="UTF-8", errors="strict", fails=True)
        yield Case(op, np.array("é😀".encode("utf-16-be"), object), input_encoding="UTF-16-BE")
    for encoding in ("UTF-8", "UTF-16-BE", "UTF-32-BE"):
        for errors in ("replace", "ignore"):
            codes, attrs = [71, 246, 128522, 0xD800], {"errors": errors, "replacement_char": 63}
            yield Case(
                "UnicodeEncode", codes, longs([0, 1, 1, 4]), output_encoding=encoding, **attrs
            )

    words, splits = texts(list("abcde")), longs([0, 1, 1, 5])
    for widths, margin in (([1, 2], 0), ([3], 0), ([3, 2], -1), ([4], 1), ([5], 1)):
        attrs = {"separator": "|", "left_pad": "<", "right_pad": ">", "pad_width": margin}
        for keeps in (False, margin >= 0):
            yield Case(
                "StringNGrams",
                words,
                splits,
                ngram_widths=widths,
                preserve_short_sequences=keeps,
                **attrs,
            )
    for x, ids in ((words, [2, 0, 2, 2, 0]), (WORDS, [1, 1]), (WORDS, [[0, 2], [2, 2]])):
        yield Case("UnsortedSegmentJoin", x, ids, 3, separator="-")

    points, shape = longs([[0, 0], [0, 1], [2, 0]]), longs([3, 2])
    columns = [points] * 2, [words[:3], longs([5, -6, 7])], [shape] * 2, [words[2:, None]]
    for buckets in (0, 11):
        attrs = {"num_buckets": buckets, "hash_key": 956888297470}
        yield Case(
            "SparseCross",
            *columns,
            hashed_output=True,
            out_type="int64",
            internal_type="int64",
            **attrs,
        )
    columns = columns[0], [words[:3], words[1:4]], *columns[2:]
    yield Case(
        "SparseCross",
        *columns,
        hashed_output=False,
        out_type="string",
        internal_type="string",
        **attrs,
    )
