"""Finding phrases in speech: `python -m benchmarks.accuracy.speech [MODEL] [MUSIC_FILE ...]`.

The lecture is real. The other speech is made by Flite (Debian's `flite`), which also says when each word is spoken.
The script and its paraphrases are model-written, and the thresholds of matching were chosen on them.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from benchmarks.evaluation_data import data_folder
from whenwhere.api.speech import transcript
from whenwhere.core.files import cache_root
from whenwhere.core.spans import span_iou
from whenwhere.encoders.whisper import load_transcriber
from whenwhere.pipeline.speech import said_in_video
from whenwhere.video.reader import open_video

SCRIPT = {
    "We ran out of money halfway through the second winter.": "the funding dried up",
    "My grandmother taught me to bake bread when I was six.": "learning to cook as a child",
    "The river burst its banks and filled the whole basement.": "the house was flooded",
    "Nobody on the team had ever built a bridge before.": "we had no experience of construction",
    "I was terrified of speaking in front of the crowd.": "she talks about stage fright",
    "The doctor said the operation had gone very well.": "the surgery was a success",
    "They cancelled every flight because of the storm.": "planes were grounded by bad weather",
    "He resigned the morning after the election.": "he quit his job after the vote",
    "Our puppy chewed through the television cable.": "the dog destroyed a wire",
    "Rents in this neighbourhood have doubled since then.": "housing has become expensive",
    "She scored in the last minute and we won the cup.": "ein spätes Tor brachte den Sieg",
    "I would like to thank my parents for their patience.": "je remercie ma famille",
}
ABSENT = [
    *("the price of petrol", "he plays the violin every evening", "a recipe for tomato soup", "we moved to Canada"),
    *("my brother taught me to drive when I was twenty", "the train was late again", "in the middle of the night"),
    *("I would like to order a coffee", "the police arrested two men", "elephant", "onion", "the first summer"),
]
VOICES = ("rms", "slt", "awb")


def flite(voice, text, file="none"):
    """The time at which each phone starts and ends."""
    printed = subprocess.check_output(["flite", "-voice", voice, "-psdur", "-t", text, "-o", file], text=True)
    phones = [phone.split(":") for phone in printed.split()]
    ends = [float(end) for _, end in phones]
    return [(start, end) for (name, _), start, end in zip(phones, [0, *ends], ends, strict=False) if name != "pau"]


def filmed(sound, file):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-f", "lavfi", "-i", "color=s=32x32:r=1", "-i", sound]
    subprocess.run([*command, "-t", "120", "-shortest", "-c:a", "flac", file], check=True)
    return file


def spoken_script(folder):
    """A video of the script, and for each sentence the span of each word."""
    sound, spans = b"", []
    for number, sentence in enumerate(SCRIPT):
        voice, words = VOICES[number % len(VOICES)], sentence.split()
        phones = np.array(flite(voice, sentence, folder / "line.wav")) + len(sound) / 32000
        edges = np.array([0, *(len(flite(voice, " ".join(words[: n + 1]))) for n in range(len(words)))])
        spans.append(np.column_stack([phones[edges[:-1], 0], phones[edges[1:] - 1, 1]]))
        with wave.open(str(folder / "line.wav")) as line:
            sound += line.readframes(line.getnframes()) + bytes(16000 * (number % 4))
    with wave.open(str(folder / "all.wav"), "wb") as whole:
        whole.setparams((1, 2, 16000, 0, "NONE", ""))
        whole.writeframes(sound)
    return filmed(folder / "all.wav", folder / "script.mkv"), spans


def report(name, words, questions):
    """`questions` pairs a phrase with its true span, or None."""
    best = [said_in_video("", words, phrase, 1) for phrase, _ in questions]
    scores = [moments[0].score if moments else 0 for moments in best]
    line = f"{name}: {sum(score >= 0.5 for score in scores)} of {len(best)} found"
    if questions[0][1] is not None:
        spans = np.array([(m[0].start, m[0].end) if m else (0, 0) for m in best])
        truth = np.array([span for _, span in questions])
        ious, (early, late) = span_iou(spans, truth), np.median(spans - truth, axis=0)
        line += f", {(ious >= 0.4).sum()} first at IoU 0.4, mean IoU {ious.mean():.2f}"
        line += f", median error of start {early:+.2f} s and end {late:+.2f} s"
    print(line, np.round(scores, 2))


def main(model="whisper-base", *music):
    folder = Path(tempfile.mkdtemp())
    (cache_root() / "models").mkdir(parents=True, exist_ok=True)
    (folder / "models").symlink_to(cache_root() / "models")
    os.environ["WHENWHERE_CACHE"] = str(folder)
    load_transcriber(model).convert()

    video, spans = spoken_script(folder)
    words, lines = transcript(video, speech_model=model), [sentence.split() for sentence in SCRIPT]
    whole = [(own[0, 0], own[-1, 1]) for own in spans]
    report("Sentences", words, list(zip(SCRIPT, whole, strict=True)))
    inner = [(" ".join(line[2:6]), (own[2, 0], own[5, 1])) for line, own in zip(lines, spans, strict=True)]
    report("Four words inside them", words, inner)
    wrong = [" ".join("really" if n % 4 == 2 else word for n, word in enumerate(line)) for line in lines]
    report("One word in four wrong", words, list(zip(wrong, whole, strict=True)))
    report("Paraphrases", words, list(zip(SCRIPT.values(), whole, strict=True)))
    report("Absent", words, [(phrase, None) for phrase in ABSENT])
    for number, file in enumerate(music):
        print(f"{Path(file).name}: {transcript(filmed(file, folder / f'{number}.mkv'), speech_model=model).text!r}")

    rows = [json.loads(line) for line in (data_folder() / "speech/said.jsonl").read_text().splitlines()]
    lecture, wall, cpu = data_folder() / "speech" / rows[0]["video"], time.perf_counter(), time.process_time()
    words = transcript(lecture, speech_model=model)
    wall, cpu, seconds = time.perf_counter() - wall, time.process_time() - cpu, open_video(lecture).duration
    print(f"Lecture: {seconds:.0f} s transcribed in {wall:.1f} s ({seconds / wall:.0f} times), {cpu:.1f} s of CPU")
    report("Lecture", words, [(row["query"], (row["start"], row["end"])) for row in rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
