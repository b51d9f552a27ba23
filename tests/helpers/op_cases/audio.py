import io
import wave

import numpy as np

from tests.helpers.op_cases import Case, sample


def wav(random, channels, width=2):
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((channels, width, 8000, 0, "NONE", ""))
        file.writeframes(random.bytes(6 * channels * width))
    return data.getvalue()


def cases(random):
    for channels, wanted, length in ((1, -1, -1), (2, -1, 4), (2, 1, 9), (2, 3, -1)):
        contents = np.array(wav(random, channels), object)
        yield Case("DecodeWav", contents, desired_channels=wanted, desired_samples=length)
    for contents in (b"RIFF", wav(random, 1, width=1), wav(random, 1)[:-4]):
        yield Case("DecodeWav", np.array(contents, object), fails=True)
    yield Case("EncodeWav", sample(random, (9, 2), low=-1.2, high=1.2), 16000)
    yield Case("EncodeWav", np.float32([[0.5], [-0.5], [2.5]]) / 32768, 8000)
    for shape, window, stride in (
        ((40, 1), 8, 4),
        ((50, 2), 12, 7),
        ((20, 1), 3, 5),
        ((5, 2), 8, 2),
    ):
        for squared in (False, True):
            attrs = {"window_size": window, "stride": stride, "magnitude_squared": squared}
            yield Case("AudioSpectrogram", sample(random, shape), **attrs)
    yield Case("AudioSpectrogram", sample(random, (9,)), window_size=4, stride=1, fails=True)
    for shape, rate in (
        ((1, 3, 257), 16000),
        ((2, 2, 33), 44100),
        ((1, 1, 129), 8000),
        ((1, 0, 65), 8000),
    ):
        yield Case("Mfcc", sample(random, shape, low=0), rate)
    bands = {"lower_frequency_limit": 300.0, "upper_frequency_limit": 7600.0}
    counts = {"filterbank_channel_count": 10, "dct_coefficient_count": 10}
    yield Case("Mfcc", sample(random, (1, 2, 513), low=0), 16000, **bands, **counts)
    yield Case(
        "Mfcc", sample(random, (1, 2, 65), low=0), 8000, dct_coefficient_count=41, fails=True
    )
