# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["opentimelineio>=0.18.1", "otio-cmx3600-adapter", "otio-fcp-adapter"]
# ///
"""What OpenTimelineIO makes of a timeline or of frame numbers. It has no build for Python 3.14, so uv runs it apart."""

import json
import sys

import opentimelineio as otio


def timeline(file, options):
    read = otio.adapters.read_from_file(file, **options)
    clips = [
        {
            "name": clip.name,
            "url": clip.media_reference.target_url,
            "source_start": clip.source_range.start_time.value,
            "start": clip.range_in_parent().start_time.value,
            "frames": clip.duration().value,
            "rate": clip.duration().rate,
        }
        for clip in read.video_tracks()[0].find_clips()
    ]
    return {"clips": clips, "has_sound": bool(read.audio_tracks())}


def timecodes(cases):
    return [otio.opentime.to_timecode(otio.opentime.RationalTime(n, rate), rate, drop) for n, rate, drop in cases]


name, *arguments = json.load(sys.stdin)
json.dump(globals()[name](*arguments), sys.stdout)
