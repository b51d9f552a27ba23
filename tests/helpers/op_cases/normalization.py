from tests.helpers.op_cases import Case, OldCase, sample
from tfnb.ops.families.normalization import local_response_norm


def batch_norm(random, op, shape, dtype="float32", **attrs):
    depth = shape[1 if attrs.get("data_format", "NHWC")[1] == "C" else -1]
    vectors = [sample(random, (depth,), low=low) for low in (-4, -4, -4, 0.1)]
    return Case(op, sample(random, shape, dtype), *vectors, **attrs)


def cases(random):
    """In inference TensorFlow leaves some outputs uninitialised, so another test judges that."""
    image, volume = (2, 3, 4, 5), (2, 3, 2, 4, 3)
    for version in ("", "V2", "V3"):
        op = f"FusedBatchNorm{version}"
        for data_format in ("NHWC", "NCHW"):
            for share in (1.0, 0.25):
                attrs = {"data_format": data_format, "exponential_avg_factor": share}
                yield batch_norm(random, op, image, epsilon=0.01, **attrs)
        x, vector, empty = sample(random, image), sample(random, (5,)), sample(random, (0,))
        yield Case(op, x, vector, vector, empty, empty)
        yield Case(op, x, vector, vector, empty, empty, is_training=False, fails=True)
        yield Case(op, x, vector[1:], vector, vector, vector, fails=True)
        yield batch_norm(random, op, image[1:], fails=True)
        for is_training in (True, False):
            inputs = [sample(random, image), x, vector, vector / 2, abs(vector)]
            inputs += [empty] * (version == "V3")
            yield Case(f"FusedBatchNormGrad{version}", *inputs, is_training=is_training)
    yield batch_norm(random, "FusedBatchNormV3", (1, 1, 1, 2))
    yield batch_norm(random, "FusedBatchNormV3", (1, 40, 40, 32))
    for dtype in ("float16", "bfloat16"):
        yield batch_norm(random, "FusedBatchNormV3", image, dtype)
    for data_format in ("NDHWC", "NCDHW"):
        yield batch_norm(random, "FusedBatchNormV3", volume, data_format=data_format)

    for dtype in ("float32", "float64", "float16"):
        for is_scaled in (True, False):
            vectors = [sample(random, (5,), dtype, low) for low in (-4, 0.1, -4, -4)]
            attrs = {"variance_epsilon": 0.125, "scale_after_normalization": is_scaled}
            x = sample(random, image, dtype)
            yield OldCase("BatchNormWithGlobalNormalization", x, *vectors, **attrs)

    for radius, beta in ((0, 0.5), (1, 1.0), (2, 0.75), (9, 0.3)):
        for depth in (1, 7, 400):
            x = sample(random, (2, 1, 3, depth))
            yield Case("LRN", x, depth_radius=radius, bias=2.0, alpha=0.1, beta=beta)
    yield Case("LRN", sample(random, image, "float16"))
    yield Case("LRN", sample(random, (0, 2, 2, 3)))
    yield Case("LRN", sample(random, (2, 2, 3)), fails=True)
    for radius, beta in ((0, 0.5), (1, 1.0), (2, 0.75), (9, 0.3)):
        attrs = {"depth_radius": radius, "bias": 2.0, "alpha": 0.1, "beta": beta}
        gradient, x = sample(random, (2, 2, 1, 3, 7))
        yield Case("LRNGrad", gradient, x, local_response_norm(x, **attrs), **attrs)
    yield Case("LRNGrad", gradient[1:], x, x, fails=True)
