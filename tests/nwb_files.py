"""Write a session's tables as an NWB file with pynwb, in each of the Allen Institute's three layouts.

`stimuli` has the task's rows only, with `start_time` and `image_name`, and optionally `omitted` and
`is_change`. `licks` and `rewards` have `timestamps`, and rewards may have `auto_rewarded` or `autorewarded`.
"""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from pynwb import NWBHDF5IO, NWBFile, TimeSeries
from pynwb.core import VectorData
from pynwb.epoch import TimeIntervals
from pynwb.file import Subject

LAYOUTS = ("2021", "2023", "neuropixels")
IMAGE_SET = "Natural_Images_Lum_Matched_set_training_2017"


def write_nwb(
    path, layout, stimuli, licks, rewards=None, *, mouse="457841", session_type=None, passive=False
):
    """Write one file and return its path. A passive session has no licks or rewards."""
    path = Path(path)
    usual = "EPHYS_1_images_G_3uL_reward" if layout == "neuropixels" else "OPHYS_1_images_A"
    nwb = NWBFile(
        session_description=session_type or ("OPHYS_2_images_A_passive" if passive else usual),
        identifier=path.stem,
        session_start_time=datetime(2019, 3, 4, 9, tzinfo=UTC),
        subject=None if mouse is None else Subject(subject_id=mouse),
    )
    for name, table in stimulus_tables(layout, stimuli, passive).items():
        nwb.add_time_intervals(_intervals(f"{name}_presentations", table))
    nwb.add_trial(start_time=0.0, stop_time=1.0)  # A table under /intervals that is no stimulus.
    if not passive and len(licks):
        times = licks["timestamps"].to_numpy()
        series = TimeSeries(name="licks", data=(60 * times).astype(int), timestamps=times, unit="N/A")
        nwb.create_processing_module("licking", "licks").add(series)
    if not passive and rewards is not None and len(rewards):
        times = rewards["timestamps"].to_numpy()
        free = rewards.get("auto_rewarded", rewards.get("autorewarded", np.zeros(len(times))))
        module = nwb.create_processing_module("rewards", "rewards")
        for name, data in {
            "volume": np.full(len(times), 0.007),
            "autorewarded": np.array(free, bool),
        }.items():
            module.add(TimeSeries(name=name, data=data, timestamps=times, unit="mL"))
    with NWBHDF5IO(path, "w") as io:
        io.write(nwb)
    return path


def stimulus_tables(layout, stimuli, passive=False):
    """The layout's tables by name. Joined, they are what AllenSDK exports as CSV for that release."""
    task = stimuli[[name for name in ("start_time", "image_name", "omitted", "is_change") if name in stimuli]]
    task = task.assign(
        stop_time=task["start_time"] + 0.25, omitted=task.get("omitted", task["image_name"] == "omitted")
    )
    task["image_name"] = task["image_name"].astype(str).mask(task["omitted"].astype(bool), "omitted")
    if layout == "2021":
        return dict(list(task.drop(columns="is_change", errors="ignore").groupby("image_name")))

    first, last = task["start_time"].min(), task["start_time"].max()
    grey = pd.DataFrame({"start_time": [first - 300, last + 1], "stop_time": [first, last + 300]})
    frames = last + 301 + np.arange(90) / 30
    movie = pd.DataFrame({"start_time": frames, "stop_time": frames + 1 / 30, "active": False})
    if layout == "2023":
        block = "change_detection_passive" if passive else "change_detection_behavior"
        nullable = {name: float for name in ("omitted", "is_change") if name in task}
        grey["stimulus_block_name"] = ["initial_gray_screen_5min", "post_behavior_gray_screen_5min"]
        return {
            IMAGE_SET: task.astype(nullable).assign(stimulus_block_name=block, active=not passive),
            "spontaneous": grey.assign(active=False, is_change=0.0, omitted=np.nan),
            "natural_movie_one": movie.assign(stimulus_block_name="natural_movie_one", image_name="N/A"),
        }
    assert layout == "neuropixels"
    delay = last - first + 400
    replay = task.assign(start_time=task["start_time"] + delay, stop_time=task["stop_time"] + delay)
    return {
        IMAGE_SET: pd.concat([task.assign(active=not passive), replay.assign(active=False)]),
        "spontaneous": grey.assign(active=False),
        "flash_250ms": movie.assign(color=1.0),
    }


def _intervals(name, table):
    names = ["start_time", "stop_time", *table.columns.difference(["start_time", "stop_time"])]
    columns = [VectorData(name=column, description=column, data=table[column].tolist()) for column in names]
    return TimeIntervals(name=name, description=name, columns=columns, id=np.arange(len(table)))
