"""The audio ops against PyTorch, and against Whisper's feature extractor."""

import os
import wave
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kgen
from kgen.runtime.arrays import Abstract

# Speech, from the package alsa-utils.
RECORDING = Path(os.environ.get("KGEN_TEST_RECORDING", "/usr/share/sounds/alsa/Front_Center.wav"))


def hann(n):
    return np.hanning(n + 1)[:-1].astype(np.float32)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    ("width", "options"),
    [
        (400, {"n_fft": 400, "hop_length": 160}),
        (40, {"n_fft": 63, "hop_length": 9, "pad_mode": "constant", "normalized": True}),
        (64, {"n_fft": 64, "center": False}),
    ],
)
def test_stft_and_back(op, width, options):
    torch = pytest.importorskip("torch")
    x, window = noise(2, 1000), hann(width) + 0.1
    theirs = options | {"window": torch.from_numpy(window), "win_length": width}
    expected = torch.stft(torch.from_numpy(x), **theirs, return_complex=True)
    assert_allclose(op("stft")(x, window, **options), expected, atol=2e-5)
    assert_allclose(op("spectrogram")(x, window, **options), expected.abs() ** 2, 1e-5, 1e-4)
    back = {key: value for key, value in options.items() if key != "pad_mode"}
    theirs.pop("pad_mode", None)
    signal = op("istft")(expected.numpy(), window, **back)
    assert_allclose(signal, torch.istft(expected, **theirs), atol=1e-5)


@pytest.mark.filterwarnings("ignore:A window was not provided")
def test_win_length_alone_is_a_rectangular_window(op):
    torch = pytest.importorskip("torch")
    x, sizes = noise(200), (32, 8, 21)
    expected = torch.stft(torch.from_numpy(x), *sizes, return_complex=True)
    assert_allclose(op("stft")(x, None, *sizes), expected, atol=2e-5)
    assert_allclose(op("istft")(expected.numpy(), None, *sizes), x, atol=1e-5)
    with pytest.raises(ValueError, match="win_length"):
        op("stft")(x, hann(20), *sizes)


def test_a_nan_in_the_window_reaches_the_signal(op):
    window = np.full(64, np.nan, np.float32)
    assert np.isnan(op("istft")(np.ones((33, 5), np.complex64), window, 64)).all()


@pytest.mark.parametrize(("mode", "as_numpy"), [("replicate", "edge"), ("circular", "wrap")])
def test_a_signal_shorter_than_its_padding(op, mode, as_numpy):
    x = noise(5)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(x, 8, as_numpy), 16)[::4]
    assert_allclose(op("stft")(x, n_fft=16, pad_mode=mode), np.fft.rfft(frames).T, atol=1e-5)


def test_framing_window_transform_and_power_are_one_kernel():
    x, window = Abstract((64, 480_000), "f32"), Abstract((400,), "f32")
    plan = kgen.ops.spectrogram.plan(x, window, 400, 160)
    assert (len(plan.launches), plan.workspace_bytes) == (1, 0)


@pytest.mark.parametrize(
    ("scale", "mels"), [("htk", [0, 999.9855, 2610.985]), ("slaney", [0, 15, 42])]
)
def test_mel_scales(scale, mels):
    hertz = np.array([0, 1000, 6400.0])
    assert_allclose(kgen.ops.hertz_to_mel(hertz, scale), mels, rtol=1e-5)
    assert_allclose(kgen.ops.mel_to_hertz(np.array(mels, float), scale), hertz, rtol=1e-5)


def whisper_features(op, clips, mels):
    filters = op("mel_filters")(201, 0, 8000, mels, 16000, "slaney", "slaney")
    return op("log_mel")(clips, hann(400), filters)


def test_silence_is_at_the_floor(op):
    features = whisper_features(op, np.zeros((2, 1600), np.float32), 80)
    assert_allclose(features, np.full((2, 80, 10), -1.5), rtol=1e-6)


@pytest.mark.parametrize("mels", [80, 128])
@pytest.mark.parametrize("sound", ["recording", "noise"])
def test_whisper(op, mels, sound):
    transformers = pytest.importorskip("transformers")
    clips = np.zeros((2, 32_000), np.float32)  # the second is silent
    if sound == "noise":
        clips[0, :20_000] = noise(20_000) * np.logspace(0, -6, 20_000)
    elif RECORDING.exists():
        with wave.open(str(RECORDING)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
            samples = samples[:: file.getnchannels() * file.getframerate() // 16_000][:32_000]
        clips[0, : len(samples)] = samples / 32768
    else:
        pytest.skip("install alsa-utils, or set KGEN_TEST_RECORDING to a 16-bit WAV file")
    extractor = transformers.WhisperFeatureExtractor(feature_size=mels, chunk_length=2)
    expected = extractor(list(clips), sampling_rate=16_000, return_tensors="np").input_features
    assert_allclose(whisper_features(op, clips, mels), expected, atol=1e-4)
