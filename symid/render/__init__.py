"""Pictures and reports, and the blocks through which they and the command print."""
