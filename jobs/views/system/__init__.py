"""The installation as a whole: the dashboard, workers, alerts, the history and metrics."""
