"""Find when and where a sentence happens in a video."""
