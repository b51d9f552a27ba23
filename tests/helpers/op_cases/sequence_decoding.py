from tests.helpers.op_cases import Case, sample


def cases(random):
    logits, lengths = sample(random, (7, 3, 4)), [7, 4, 2]
    for merges in (True, False):
        for blank in (-1, 0):
            yield Case(
                "CTCGreedyDecoder", logits, [7, 4, 0], merge_repeated=merges, blank_index=blank
            )
        for width, paths in ((100, 3), (4, 2), (1, 1)):
            attrs = {"beam_width": width, "top_paths": paths, "merge_repeated": merges}
            yield Case("CTCBeamSearchDecoder", logits, lengths, **attrs)
    yield Case("CTCGreedyDecoder", logits, [8, 1, 1], fails=True)
    yield Case("CTCBeamSearchDecoder", logits, lengths, beam_width=1, top_paths=2, fails=True)
