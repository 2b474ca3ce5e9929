"""From a video and a sentence to an answer."""
