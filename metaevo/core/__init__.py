"""What everything uses: errors, settings, base models, hashes, the clock and the event loop."""
