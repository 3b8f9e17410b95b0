"""`--logger forgetting`: one progress bar, notices and errors, and then what was made."""

import logging
import os
import sys
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

# Snakemake says these at every start and end.
CHATTER = (
    "Using profile",
    "Using workflow specific profile",
    "Config file",
    "Assuming unrestricted",
    "host:",
    "Building DAG",
    "Using shell",
    "Complete log",
    "Workflow started",
)
# What only repeats that a job failed.
ECHOES = (
    "RuleException",
    "Exiting because a job",
    "WorkflowError:\nAt least one job",
    "Error in rule",
    "Cannot restore",
)


class LogHandler(LogHandlerBase):
    writes_to_file = needs_rulegraph = False
    has_filter = has_formatter = True

    def __post_init__(self) -> None:
        self.bar: Any = None
        self.held_back: list[str] = []  # the answer, where a command runs no job
        self.is_answering = False
        if self.writes_to_stream:
            from forgetting.core import progress  # Snakemake imports every plugin it finds

            os.environ[progress.QUIET] = "1"
            self.is_answering = progress.is_answering()

    @property
    def writes_to_stream(self) -> bool:
        """Whoever asks for details gets Snakemake's own output."""
        wanted = self.common_settings
        return not (wanted.dryrun or wanted.printshellcmds or wanted.verbose or wanted.debug_dag)

    def emit(self, record: Any) -> None:
        if not self.writes_to_stream:
            return
        event, text = getattr(record, "event", None), record.getMessage()
        if event == LogEvent.RUN_INFO:
            from snakemake_logger_plugin_forgetting.bar import Bar

            self.bar = Bar(record.stats)
        elif event == LogEvent.JOB_INFO:
            self.bar.start(record.jobid, record.rule_name, record.output, record.log)
        elif event == LogEvent.JOB_FINISHED:
            self.bar.finish(record.job_id)
        elif event == LogEvent.JOB_ERROR:
            self.bar.fail(record.jobid, record.rule_msg)
        elif record.levelno < logging.WARNING:
            if not event and not text.startswith(CHATTER):
                self.held_back.append(text)
        elif not self.bar:
            print(text, file=sys.stderr)
        elif not text.startswith(ECHOES):
            self.bar.say(text)

    def close(self) -> None:
        if self.bar:
            self.bar.close()
        elif self.held_back and not self.is_answering:
            print(*self.held_back, sep="\n", file=sys.stderr)
        self.bar, self.held_back = None, []
        super().close()
