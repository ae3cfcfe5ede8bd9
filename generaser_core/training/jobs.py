"""The jobs that make up a run, and how far each has come."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import GenEraserError
from ..model.checkpoint import ExpertConfig, Role, read_header
from .config import NanoConfig, Schedule, TrainingConfig
from .state import read_state

CACHE = "cache"


@dataclass(frozen=True)
class Job:
    """One expert in one `stage`, which is a table of the config. It starts where `after` ends."""

    name: str
    stage: str
    role: Role
    schedule: Schedule
    after: "Job | None"
    folder: Path
    seed: tuple[int, int]

    @property
    def fusion(self) -> bool:
        return self.stage == "fusion"

    @property
    def checkpoint(self) -> Path:
        return self.folder / f"{self.name}.safetensors"

    @property
    def state(self) -> Path:
        return self.folder / f"{self.name}.state"

    def is_finished(self) -> bool:
        """The state is large, and may have been deleted once the job was done."""
        if not self.checkpoint.exists():
            return False
        if self.state.exists():
            return read_state(self.state).step >= self.schedule.steps
        return read_header(self.checkpoint)[1] >= self.schedule.steps

    def check_files(self, wanted: ExpertConfig) -> None:
        """So that no run builds on, or writes over, the files of another."""
        found = [read_header(self.checkpoint)[0]] if self.checkpoint.exists() else []
        if self.state.exists():
            found.append(ExpertConfig.model_validate_json(read_state(self.state).config))
        if any(config != wanted for config in found):
            raise GenEraserError(
                f"The files of {self.name} in {self.folder} belong to another network. Choose "
                "another output folder, or put the config back as it was."
            )


def all_jobs(config: TrainingConfig) -> list[Job]:
    def job(number: int, name: str, stage: str, role: Role, after: Job | None) -> Job:
        seed = config.seed, number
        return Job(name, stage, role, getattr(config, stage), after, config.output, seed)

    # The paper's experts start from a pretrained Wan. nano has to make its own.
    base = job(0, "base", "base", "locator", None) if isinstance(config, NanoConfig) else None
    locator = job(1, "locator-stage1", "locator", "locator", base)
    preserver = job(2, "preserver-stage1", "preserver", "preserver", locator if base else None)
    return [
        *([base] if base else []),
        locator,
        preserver,
        job(3, "locator", "fusion", "locator", locator),
        job(4, "preserver", "fusion", "preserver", preserver),
    ]


def jobs_of_stage(config: TrainingConfig, stage: str | None) -> list[Job]:
    """Of every stage, if none is named."""
    jobs = [job for job in all_jobs(config) if stage in (None, job.stage)]
    if not jobs and (stage != CACHE or isinstance(config, NanoConfig)):
        raise GenEraserError(f"A {config.family} run has no stage {stage}. Leave --stage out.")
    for earlier in (job.after for job in jobs if job.after and job.after not in jobs):
        if not earlier.is_finished():
            raise GenEraserError(
                f"The {stage} stage starts from {earlier.checkpoint}, which is not finished. "
                f"Run --stage {earlier.stage} first."
            )
    return jobs
