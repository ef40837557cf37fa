"""Each kind of data that can be analysed: its settings, units, design, measures and simulator."""
