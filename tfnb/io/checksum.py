"""The checksum in TensorFlow's record files and checkpoints."""

import google_crc32c


class RunningCrc:
    """A CRC-32C, rotated and offset so that data may itself contain checksums."""

    def __init__(self) -> None:
        self._crc = 0

    def add(self, *parts: bytes) -> int:
        """Takes in more bytes, and returns the checksum of all so far."""
        for part in parts:
            self._crc = google_crc32c.extend(self._crc, part)
        return ((self._crc >> 15 | self._crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def masked_crc(*parts: bytes) -> int:
    """Returns the checksum of some bytes."""
    return RunningCrc().add(*parts)
