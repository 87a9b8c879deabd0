"""Every setting, in one validated model: defaults, then `params.yaml`, then flags."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from overpaint import hub
from overpaint.errors import SetupError

PARAMS_FILE = Path("params.yaml")

Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)]
ModelNames = Annotated[Names, Field(min_length=1)]
UserPath = Annotated[Path, BeforeValidator(lambda value: Path(str(value)).expanduser())]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        for key in values.keys() - cls.model_fields.keys():
            close = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys here are {', '.join(cls.model_fields)}"
            raise ValueError(f"unknown key {key!r}; {hint}")
        # A key left blank in YAML keeps its default.
        return {key: value for key, value in values.items() if value is not None}


class AerobladeSettings(Section):
    autoencoders: ModelNames = (hub.SD_VAE,)
    size: int = Field(512, ge=64, le=1024, multiple_of=8)


class TurnSettings(Section):
    autoencoders: ModelNames = (hub.SD_VAE, hub.SDXL_VAE)
    tile: int = Field(160, ge=64, le=1024, multiple_of=8)


class TraceSettings(Section):
    weights: UserPath | None = None


class ClassifierSettings(Section):
    ai_labels: Names = ()


class TrainSettings(Section):
    autoencoders: ModelNames = (hub.SD_VAE, hub.SD_EMA_VAE, hub.SDXL_VAE)
    rounds: int = Field(4, ge=1)
    grain_steps: int = Field(7000, ge=1)
    structure_steps: int = Field(1200, ge=1)
    seam_steps: int = Field(5000, ge=1)
    region_steps: int = Field(1500, ge=1)
    seed: int = 0


class Settings(Section):
    out: UserPath = Path("overpaint-out")
    detector: str = "auto"
    fpr: float = Field(0.01, gt=0, lt=1)
    calibration: UserPath | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    shard_size: int = Field(32, ge=1, le=4096)
    aeroblade: AerobladeSettings = AerobladeSettings()
    turn: TurnSettings = TurnSettings()
    trace: TraceSettings = TraceSettings()
    classifier: ClassifierSettings = ClassifierSettings()
    train: TrainSettings = TrainSettings()

    @field_validator("detector")
    @classmethod
    def _refuse_unknown_detector(cls, name: str) -> str:
        from overpaint.detectors import module_name

        module_name(name)
        return name


def load_settings(params: Path | None = None, overrides: Mapping[str, object] | None = None) -> Settings:
    """`overrides` are keyed by dotted names, such as `turn.tile`, and win over the file."""
    values = {} if params is None else _read_params(params)
    for name, value in (overrides or {}).items():
        *parents, key = name.split(".")
        section = values
        for parent in parents:
            if not isinstance(section.get(parent), dict):
                section[parent] = {}
            section = section[parent]
        section[key] = value
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = " " + ".".join(map(str, problem["loc"])) if problem["loc"] else ""
        source = f" in {params} or the flags" if params else ""
        raise SetupError(f"bad setting{name}{source}: {problem['msg'].removeprefix('Value error, ')}") from error


def parse_assignment(text: str) -> tuple[str, object]:
    """`turn.tile=128` as a name and a YAML value."""
    name, equals, value = text.partition("=")
    if not equals:
        raise SetupError(f"--set takes KEY=VALUE, such as turn.tile=128, not {text!r}")
    return name.strip(), _parse_yaml(value, f"the value of {name}")


def _read_params(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise SetupError(f"there is no settings file at {path}")
    values = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(values, dict):
        raise SetupError(f"{path} must hold `key: value` lines, such as `fpr: 0.01`")
    return values


def _parse_yaml(text: str | bytes, source: str) -> object:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise SetupError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from error
