"""Results to take away: clips, pictures, tables and timelines."""
