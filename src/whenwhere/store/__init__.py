"""Features on disk: the cache, and files that users bring."""
