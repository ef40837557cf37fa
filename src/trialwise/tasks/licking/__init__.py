"""The change-detection task: sessions, licking bouts, designs, engagement and simulators."""
