"""What only the licking task measures."""

from dataclasses import replace

from trialwise.estimates.quantities import LIMITS, POSITIVE, SHARE, count
from trialwise.estimates.quantity import Quantity, Scale
from trialwise.models.info import BASELINE, DRIFTING

N_IMAGES = count("n_images", "Images", summarised=True)
N_BOUTS = count("n_bouts", "Bouts", summarised=True)
N_CHANGES = count("n_changes", "Changes", summarised=True)
N_OMISSIONS = count("n_omissions", "Omissions", summarised=True)
N_REWARDS = replace(count("n_rewards", "Rewards", summarised=True), scale=Scale.LINEAR)

BOUT_RATE = Quantity("bout_rate", "bout rate", form=".1%", bounds=SHARE)
NEVER_LICK_ACCURACY = Quantity("never_lick_accuracy", "accuracy of 'never lick'", form=".1%", bounds=SHARE)
HIT_RATE = Quantity("hit_rate", "hit rate", form=".1%", bounds=SHARE, main=True)
FALSE_ALARM_RATE = Quantity("false_alarm_rate", "false alarm rate", form=".1%", bounds=SHARE, main=True)
D_PRIME = Quantity(
    "d_prime", "d'", heading="d'", gloss="how well changes are told from repeats", form=".2f", main=True
)
FRACTION_ENGAGED = Quantity(
    "fraction_engaged", "share of time engaged", heading="Engaged", form=".0%", bounds=SHARE, main=True
)
RESPONSE_TIME_ENGAGED = Quantity("response_time_engaged", "response time when engaged", bounds=POSITIVE)
RESPONSE_TIME_DISENGAGED = Quantity(
    "response_time_disengaged", "response time when disengaged", bounds=POSITIVE
)
STRATEGY_INDEX = Quantity(
    "strategy_index", "strategy index", heading="Strategy index", form="+.2f", main=True, column_ends=LIMITS
)
AUC_GAIN = Quantity(
    "auc_gain",
    "AUC gained by drifting weights",
    form="+.3f",
    bounds=(-1, 1),
    held_out=True,
    column="gain{split}",
    column_ends=(*LIMITS, "p"),
)

EVERY_QUANTITY = (
    N_IMAGES,
    N_BOUTS,
    N_CHANGES,
    N_OMISSIONS,
    BOUT_RATE,
    NEVER_LICK_ACCURACY,
    N_REWARDS,
    RESPONSE_TIME_ENGAGED,
    RESPONSE_TIME_DISENGAGED,
    STRATEGY_INDEX,
    HIT_RATE,
    FALSE_ALARM_RATE,
    D_PRIME,
    FRACTION_ENGAGED,
    AUC_GAIN,
)

# Each split as a measure's field has it, and what a table calls it. Blocks are the headline.
SPLITS = {None: "blocks", "random": "random folds", "forecast": "forecast"}
PAPERS_MODELS = (BASELINE, DRIFTING)
