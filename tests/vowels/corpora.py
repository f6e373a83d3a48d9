"""Small corpora made on the spot, and real ones repeated to size."""

import os
import shutil

import numpy as np
import soundfile
from scipy.signal import lfilter

RATE = 16_000
FORMANTS = {"a": (730, 1090, 2440), "i": (270, 2290, 3010), "u": (300, 870, 2240)}
ARPABET = {"a": "AA1", "i": "IY0", "u": "UW2"}


def voice(names, rate=RATE, seconds=0.2, seed=0):
    """The named vowels one after another, each of the same length, at about a third of full scale."""
    rng = np.random.default_rng(seed)
    parts = []
    for name in names:
        part = rng.normal(0, 0.002, round(seconds * rate))
        part[:: rate // 100] += 1
        part = lfilter([1], [1, -np.exp(-2 * np.pi * 50 / rate)], part)
        for frequency in (*FORMANTS[name], 3600, 4700):
            if frequency < rate / 2:
                pole = np.exp((-np.pi * 90 + 2j * np.pi * frequency) / rate)
                part = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], part)
        part -= part.mean()
        parts.append(0.3 * part / abs(part).max())
    return np.concatenate(parts)


def textgrid(tiers, seconds=0.2):
    """A long TextGrid from {tier name: labels}. Every tier spans the longest one's intervals of `seconds`."""
    end = seconds * max(map(len, tiers.values()))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, labels) in enumerate(tiers.items(), 1):
        lines += [f"    item [{number}]:", '        class = "IntervalTier"', f'        name = "{name}"']
        lines += ["        xmin = 0", f"        xmax = {end}", f"        intervals: size = {len(labels)}"]
        edges = np.linspace(0, end, len(labels) + 1).round(9)
        for index, label in enumerate(labels):
            lines += [f"        intervals [{index + 1}]:", f"            xmin = {edges[index]}"]
            lines += [f"            xmax = {edges[index + 1]}"]
            lines += ['            text = "' + label.replace('"', '""') + '"']
    return "\n".join(lines) + "\n"


def recording(path, names="aiu", tiers=None, rate=RATE, seed=0, **audio):
    """Write the named vowels, and beside them a TextGrid of `tiers` or else of their ARPAbet labels."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(os.fsencode(path), voice(names, rate, seed=seed), rate, **audio)
    grid = textgrid(tiers or {"phones": [ARPABET[name] for name in names]})
    path.with_suffix(".TextGrid").write_text(grid, encoding="utf-8")
    return path


def corpus(folder, speakers=2, files=2):
    for index in range(speakers * files):
        recording(folder / f"s{index // files}" / f"take{index % files}.wav", seed=index)
    return folder


def long_recording(path, seconds, tokens, rate=48_000):
    """A long WAV with a TextGrid of evenly spread vowels, written piece by piece."""
    piece = voice("aiu" * 5, rate)
    with soundfile.SoundFile(path, "w", rate, 1, "PCM_16") as file:
        samples = (piece * 32767).astype(np.int16)
        for _ in range(round(seconds * rate / len(piece))):
            file.write(samples)
    labels = np.full(round(seconds / 0.2), "S", dtype=object)
    for index in np.linspace(0, len(labels) - 1, tokens).round().astype(int):
        labels[index] = ARPABET["aiu"[index % 3]]
    path.with_suffix(".TextGrid").write_text(textgrid({"phones": labels}))
    return path


def timit_tree(sample, folder, speakers, spell=str.upper):
    """The sample's speakers, repeated under new names, in the real layout with SPHERE inside .WAV.

    Every fourth speaker is in the test part. Repeats are hard links.
    """
    originals = sorted(sample.glob("dr?-*"))
    copies = {}
    (folder / spell("doc")).mkdir(parents=True)
    shutil.copyfile(sample / "timitdic.txt", folder / spell("doc/timitdic.txt"))
    for index in range(speakers):
        turn, place = divmod(index, len(originals))
        region, name = originals[place].name.split("-")
        name = name if not turn else f"{name[:3]}{chr(ord('a') + turn // 10)}{turn % 10}"
        home = folder / spell(f"{'test' if index % 4 == 3 else 'train'}/{region}/{name}")
        while home.exists():
            home = home.with_name(home.name + "0")
        home.mkdir(parents=True)
        for file in originals[place].iterdir():
            if file.suffix != ".sph":
                target = home / spell(file.name)
                sphere = file.with_suffix(".sph")
                if file in copies:
                    target.hardlink_to(copies[file])
                else:
                    copies[file] = shutil.copyfile(
                        sphere if file.suffix == ".wav" and sphere.exists() else file, target
                    )
    return folder
