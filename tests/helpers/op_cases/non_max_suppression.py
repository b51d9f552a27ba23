import numpy as np

from tests.helpers.op_cases import Case, sample


def cases(random):
    def some_boxes(*shape):
        """Some are flipped, and some reach outside the image."""
        corners = sample(random, (*shape, 2), low=0, high=1)
        return np.concatenate(
            [corners, corners + sample(random, (*shape, 2), low=-0.2, high=0.5)], -1
        )

    for count, most in ((12, 5), (40, 100), (600, 300), (0, 3), (5, 0)):
        boxes, scores = some_boxes(count), sample(random, (count,), low=-0.3, high=1).round(2)
        boxes[:1, 2:] = boxes[:1, :2]
        inputs = boxes, scores, np.int32(most), np.float32(0.2), np.float32(0.1)
        yield Case("NonMaxSuppression", *inputs[:3], iou_threshold=0.1)
        yield Case("NonMaxSuppressionV2", *inputs[:4])
        yield Case("NonMaxSuppressionV3", *inputs)
        for is_padded in (False, True):
            yield Case("NonMaxSuppressionV4", *inputs, pad_to_max_output_size=is_padded)
            for sigma, floor in np.float32([(0, 0.1), (0.3, 0.1), (0.5, -np.inf)]):
                settings = *inputs[:4], floor, sigma
                yield Case("NonMaxSuppressionV5", *settings, pad_to_max_output_size=is_padded)
        overlaps = sample(random, (count, count), low=0, high=0.22)
        yield Case("NonMaxSuppressionWithOverlaps", overlaps, *inputs[1:])

    boxes, scores, most = some_boxes(30), sample(random, (30,), low=0, high=1), np.int32(20)
    halves = np.float16(boxes), np.float16(scores)
    yield Case("NonMaxSuppressionV3", *halves, most, np.float32(0.2), np.float32(0.1))
    for threshold in np.float32([0, 1, 1.5, -0.1]):
        twice = np.vstack([boxes, boxes]), np.hstack([scores, scores])
        yield Case(
            "NonMaxSuppressionV2", *twice, np.int32(99), threshold, fails=threshold not in (0, 1)
        )
    yield Case("NonMaxSuppression", boxes, scores[1:], most, fails=True)
    yield Case("NonMaxSuppression", boxes[:, 1:], scores, most, fails=True)
    yield Case("NonMaxSuppressionV5", boxes, scores, most, *np.float32([0.5, 0, -1]), fails=True)

    for count, variants, each, total in (
        (20, 1, 3, 7),
        (20, 3, 2, 10),
        (2, 3, 5, 30),
        (0, 1, 2, 3),
    ):
        for is_padded in (False, True):
            inputs = some_boxes(2, count, variants), sample(random, (2, count, 3), low=0, high=1)
            settings = *np.int32([each, total]), *np.float32([0.2, 0.3])
            attrs = {"pad_per_class": is_padded, "clip_boxes": variants == 1}
            yield Case("CombinedNonMaxSuppression", *inputs, *settings, **attrs)
    inputs = some_boxes(1, 4, 2), sample(random, (1, 4, 3))
    yield Case("CombinedNonMaxSuppression", *inputs, *settings, fails=True)
