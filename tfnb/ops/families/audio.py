"""Audio: WAV files, spectrograms and cepstra."""

import struct
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, OpError, require
from tfnb.ops.registry import op
from tfnb.ops.tensor_info import TensorInfo

_FULL_SCALE = 32768
_PCM = 1
# Encoding, channels, frames a second, bytes a second, bytes a frame, bits a sample.
_FORMAT = struct.Struct("<HHIIHH")
_LEAST_ENERGY = 1e-12


def _wav_dims(contents: TensorInfo, *, desired_channels: int, desired_samples: int) -> list[Dims]:
    contents.with_rank(0, "the contents")
    return [tuple(None if n == -1 else n for n in (desired_samples, desired_channels)), ()]


def _read_wav_chunks(data: bytes) -> tuple[bytes, bytes]:
    """Returns a WAV file's format and its samples."""
    require(data[:4] == b"RIFF" and data[8:12] == b"WAVE", "the contents are not a WAV file")
    at, layout = 12, b""
    while at + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        body = data[at + 8 : at + 8 + size]
        require(len(body) == size, "the WAV file is cut short")
        if name == b"data" and len(layout) >= _FORMAT.size:
            return layout, body
        at, layout = at + 8 + size + size % 2, body if name == b"fmt " else layout
    raise OpError("the WAV file lacks its format or its samples")


@op("DecodeWav", shape=_wav_dims)
def decode_wav(contents: Array, *, desired_channels: int, desired_samples: int) -> list[Any]:
    """Decodes a 16-bit PCM WAV file.

    Missing samples are silent, and missing channels repeat the last.
    """
    layout, body = _read_wav_chunks(contents.item())
    encoding, channels, rate, _, _, bits = _FORMAT.unpack_from(layout)
    require(encoding == _PCM and bits == 16 and channels, "only 16-bit PCM can be read")
    frames = len(body) // (2 * channels)
    samples = np.frombuffer(body, "<i2", frames * channels).reshape(frames, channels)
    length = frames if desired_samples == -1 else desired_samples
    picked = np.minimum(
        np.arange(channels if desired_channels == -1 else desired_channels), channels - 1
    )
    audio = np.zeros((length, len(picked)), np.float32)
    audio[:frames] = samples[:length, picked] / _FULL_SCALE
    return [audio, rate]


def _encode_wav_dims(audio: TensorInfo, rate: TensorInfo) -> Dims:
    audio.with_rank(2, "the audio")
    return rate.with_rank(0, "the sample rate")


@op("EncodeWav", shape=_encode_wav_dims)
def encode_wav(audio: Array, rate: Array) -> bytes:
    channels, per_second = audio.shape[1], int(rate)
    fits = (
        0 < channels < 2**15 and 0 < 2 * channels * per_second < 2**32 and audio.size < 2**31 - 18
    )
    require(fits, "a WAV file cannot have this sample rate, length or number of channels")
    rounded = np.trunc(audio.astype(np.float64) * _FULL_SCALE + np.copysign(0.5, audio))
    body = np.clip(rounded, -_FULL_SCALE, _FULL_SCALE - 1).astype("<i2").tobytes()
    layout = _FORMAT.pack(_PCM, channels, per_second, 2 * channels * per_second, 2 * channels, 16)
    start = struct.pack("<4sI8sI", b"RIFF", 36 + len(body), b"WAVEfmt ", len(layout))
    return start + layout + struct.pack("<4sI", b"data", len(body)) + body


def _fft_length(window_size: int) -> int:
    return 1 << (window_size - 1).bit_length()


def _spectrogram_dims(audio: TensorInfo, *, window_size: int, stride: int) -> Dims:
    require(window_size > 1 and stride > 0, "the window must exceed 1, and the stride 0")
    length, channels = audio.with_rank(2, "the audio")
    frames = length and max(0, (length - window_size) // stride + 1)
    return channels, frames, _fft_length(window_size) // 2 + 1


@op("AudioSpectrogram", shape=_spectrogram_dims)
def spectrogram(audio: Array, *, window_size: int, stride: int, magnitude_squared: bool) -> Any:
    if len(audio) < window_size:
        return np.zeros((audio.shape[1], 0, _fft_length(window_size) // 2 + 1))
    frames = np.lib.stride_tricks.sliding_window_view(audio.T, window_size, 1)[:, ::stride]
    periodic_hann = np.hanning(window_size + 1)[:-1]
    magnitudes = np.abs(np.fft.rfft(frames * periodic_hann, _fft_length(window_size)))
    return np.square(magnitudes) if magnitude_squared else magnitudes


def _mel(hertz: Any) -> Any:
    return 1127 * np.log1p(hertz / 700)


def _mel_filters(bins: int, rate: int, low: float, high: float, count: int) -> Any:
    """Returns each bin's share in triangular filters that are evenly spaced in mels."""
    require(bins > 1 and rate > 0, "it needs two frequencies or more, and a positive sample rate")
    require(0 <= low < high, "the frequency limits must rise from 0 or more")
    hertz_each = rate / 2 / (bins - 1)
    first, last = int(1.5 + low / hertz_each), int(high / hertz_each)
    require(last < bins, "the upper frequency limit is above half the sample rate")
    places = (_mel(np.arange(bins) * hertz_each) - _mel(low)) / (_mel(high) - _mel(low))
    shares = np.maximum(0, 1 - np.abs(places[:, None] * (count + 1) - np.arange(1, count + 1)))
    shares[:first] = shares[last + 1 :] = 0
    return shares


def _mfcc_dims(power: TensorInfo, rate: TensorInfo, *, dct_coefficient_count: int) -> Dims:
    rate.with_rank(0, "the sample rate")
    return *power.with_rank(3, "the spectrogram")[:2], dct_coefficient_count


@op("Mfcc", shape=_mfcc_dims, evaluated=False)
def mfcc(
    power: Array,
    rate: Array,
    *,
    lower_frequency_limit: float,
    upper_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Any:
    count, limits = filterbank_channel_count, (lower_frequency_limit, upper_frequency_limit)
    require(
        0 < dct_coefficient_count <= count, "it gives from 1 to as many coefficients as filters"
    )
    energies = np.sqrt(power, dtype=np.float64) @ _mel_filters(
        power.shape[2], int(rate), *limits, count
    )
    angles = np.outer(np.arange(count) + 0.5, np.arange(dct_coefficient_count)) * np.pi / count
    return np.log(np.maximum(energies, _LEAST_ENERGY)) @ np.cos(angles) * np.sqrt(2 / count)
