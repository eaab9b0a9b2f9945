"""The states of a job, and the one table of how they change."""

from enum import StrEnum


class JobState(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    WAITING = "waiting"  # outside its run windows
    PAUSING = "pausing"
    PAUSED = "paused"
    STOPPING = "stopping"
    DELETING = "deleting"


class Event(StrEnum):
    START = "start"
    RESTART = "restart"  # another crawl takes the place of the one under way
    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"
    DELETE = "delete"
    CLOSE = "close"  # the job's run window
    OPEN = "open"
    QUIET = "quiet"  # no turn is fetching for the job any more
    FINISH = "finish"


TRANSITIONS: dict[tuple[JobState, Event], JobState] = {
    (JobState.IDLE, Event.START): JobState.RUNNING,
    (JobState.RUNNING, Event.RESTART): JobState.RUNNING,
    (JobState.RUNNING, Event.PAUSE): JobState.PAUSING,
    (JobState.RUNNING, Event.STOP): JobState.STOPPING,
    (JobState.RUNNING, Event.FINISH): JobState.IDLE,
    (JobState.RUNNING, Event.CLOSE): JobState.WAITING,
    (JobState.WAITING, Event.OPEN): JobState.RUNNING,
    (JobState.WAITING, Event.RESTART): JobState.WAITING,
    (JobState.WAITING, Event.PAUSE): JobState.PAUSING,
    (JobState.WAITING, Event.STOP): JobState.STOPPING,
    (JobState.PAUSING, Event.QUIET): JobState.PAUSED,
    (JobState.PAUSING, Event.RESUME): JobState.RUNNING,
    (JobState.PAUSING, Event.STOP): JobState.STOPPING,
    (JobState.PAUSED, Event.RESUME): JobState.RUNNING,
    (JobState.PAUSED, Event.STOP): JobState.STOPPING,
    (JobState.STOPPING, Event.QUIET): JobState.IDLE,
    **{(state, Event.DELETE): JobState.DELETING for state in JobState},
}


class NotNow(Exception):
    """The job's state does not allow this. The message is for the administrator."""


def allows(state: str, event: Event) -> bool:
    return (state, event) in TRANSITIONS


def after(state: JobState, event: Event) -> JobState:
    try:
        return TRANSITIONS[state, event]
    except KeyError:
        raise NotNow(f"Cannot {event} a crawl while the job is {state}.") from None
