"""`python -m trialwise`."""

from trialwise.cli import main

main()
