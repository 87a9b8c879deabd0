"""Every setting, in one validated model: defaults, then `params.yaml`, then flags."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from overpaint.runtime import plugins
from overpaint.runtime.errors import SetupError, as_unicode
from overpaint.runtime.names import (
    CLASSIFIER_PREFIX,
    CONDITION_PATTERN,
    DETECTORS,
    DETR,
    DINOV2,
    EDITORS,
    FOLDER_PREFIX,
    SD_EMA_VAE,
    SD_VAE,
    SDXL_VAE,
)
from overpaint.storage import urls
from overpaint.storage.store import Store

PARAMS_FILE = Path("params.yaml")

_LISTED = BeforeValidator(lambda value: [value] if isinstance(value, str | int | Path) else value)
Names = Annotated[tuple[str, ...], _LISTED]
ModelNames = Annotated[Names, Field(min_length=1)]
Distance = Literal[
    "lpips-vgg2", "lpips-vgg", "lpips-alex", "lpips-squeeze", "dists", "mse", "psnr", "ssim", "cw-ssim", "ms-ssim"
]
SavedAs = Literal["lossless", "jpeg", "shrunk", "shrunk+jpeg"]
EditKind = Literal["add", "fix", "sem"]
_AS_TEXT = PlainSerializer(lambda path: as_unicode(str(path)), when_used="json")
UserPath = Annotated[Path, BeforeValidator(lambda value: Path(str(value)).expanduser()), _AS_TEXT]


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


def _known_detector(name: str) -> str:
    if not (name in DETECTORS or name.startswith(CLASSIFIER_PREFIX) or plugins.is_plugin("detector", name)):
        known = ", ".join([*DETECTORS, *plugins.registered("detector")])
        raise ValueError(f"there is no detector {name!r}; choose one of {known}, hf:MODEL or py:MODULE")
    return name


def _known_editor(name: str) -> str:
    if plugins.is_plugin("editor", name):
        return name
    if not (name in EDITORS or name.startswith(FOLDER_PREFIX) or "/" in name or Path(name).is_dir()):
        raise ValueError(f"there is no editor {name!r}; choose {', '.join(EDITORS)}, folder:DIR or a hub model")
    return name


def _known_condition(name: str) -> str:
    if not re.fullmatch(CONDITION_PATTERN, name):
        raise ValueError(
            f"there is no condition {name!r}; choose original, png, social, forwarded, cropped, "
            "or a JPEG quality such as jpeg90"
        )
    return name


DetectorName = Annotated[str, AfterValidator(_known_detector)]
Condition = Annotated[str, AfterValidator(_known_condition)]
EditorName = Annotated[str, AfterValidator(_known_editor)]
Percentages = Annotated[tuple[Annotated[int, Field(ge=1, le=100)], ...], _LISTED]


class ReconstructionSettings(Section):
    autoencoders: ModelNames = (SD_VAE,)
    view: Literal["centre", "tile"] = "centre"
    size: int = Field(512, ge=32, le=1024, multiple_of=8)
    distance: Distance = "lpips-vgg2"


class EditSettings(Section):
    kinds: Annotated[tuple[EditKind, ...], _LISTED, Field(min_length=1)] = ("add", "fix", "sem")
    add: EditorName = "splice"
    fix: EditorName = "roundtrip"
    sem: EditorName = "perturb"
    area: float = Field(0.25, gt=0, le=1)
    autoencoder: str = SD_VAE
    size: int = Field(512, ge=64, le=2048)
    steps: int = Field(30, ge=2)


class RegapSettings(Section):
    combine: Literal["max", "mean", "min"] = "max"


class RigidSettings(Section):
    model: str = DINOV2
    noise: float = Field(0.05, gt=0)


class CalibrateSettings(Section):
    conditions: Annotated[tuple[SavedAs, ...], _LISTED, Field(min_length=1)] = get_args(SavedAs)


class GeometrySettings(Section):
    size: int = Field(32, ge=16, le=512, multiple_of=8)
    steps: int = Field(100, ge=2)


class BenchSettings(Section):
    detectors: Annotated[tuple[DetectorName, ...], _LISTED] = (
        *("auto", "trace", "turn"),
        *("regap", "aeroblade", "hfi", "rdd", "rigid"),
    )
    condition: Condition = "jpeg90"
    limit: int | None = Field(None, ge=1)
    editors: Annotated[tuple[EditorName, ...], _LISTED] = ()
    autoencoders: Names = ()
    distances: Annotated[tuple[Distance, ...], _LISTED] = (
        "lpips-vgg",
        "dists",
        "mse",
        "psnr",
        "ssim",
        "cw-ssim",
        "ms-ssim",
    )
    jpeg_qualities: Percentages = ()
    crop_percentages: Percentages = ()
    curves: Annotated[tuple[DetectorName, ...], _LISTED] = ("regap", "aeroblade", "rigid")
    imported: Annotated[tuple[UserPath, ...], _LISTED] = ()
    resamples: int = Field(1000, ge=10, le=100_000)


class DatasetSettings(Section):
    editor: EditorName = "splice"
    finder: str = DETR
    confidence: float = Field(0.5, ge=0.05, le=1)
    attempts: int = Field(3, ge=1, le=3)
    keep_class: bool = False
    smallest: float = Field(0.01, ge=0, le=1)
    largest: float = Field(0.5, gt=0, le=1)
    dilation: float = Field(0.04, ge=0, le=1)
    crop: float = Field(1.5, ge=1, le=10)
    blend: int = Field(4, ge=0, le=64)
    val_share: float = Field(0.1, ge=0, le=0.5)
    test_share: float = Field(0.1, ge=0, le=0.5)
    seed: int = 0


def _safe_judge(name: str) -> str:
    """Settings are stored, so a server's address must hold no secret."""
    if name.startswith(("http:", "https:")) and not re.fullmatch("https?://[^@?#]+#.+", name):
        raise ValueError("name a server as http://HOST:PORT/v1#MODEL, and give any key in OVERPAINT_JUDGE_KEY")
    return name


JudgeName = Annotated[str, AfterValidator(_safe_judge)]


class JudgeSettings(Section):
    names: Annotated[tuple[JudgeName, ...], _LISTED, Field(min_length=1)] = ("visual",)
    tokens: int = Field(24, ge=0, le=1000)
    concurrency: int = Field(8, ge=1, le=256)
    timeout: float = Field(120, gt=0)
    retries: int = Field(3, ge=0, le=20)


class StudentSettings(Section):
    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    teacher: str | None = None
    prompts: UserPath | None = None
    tokens: int = Field(512, ge=0, le=4096)
    originals: bool = True
    steps: int = Field(80, ge=1)
    batch: int = Field(4, ge=2, le=1024, multiple_of=2)
    dropout: float = Field(0, ge=0, lt=1)
    rank: int = Field(8, ge=1, le=256)
    rate: float = Field(1e-3, gt=0, le=1)
    seed: int = 0


Splits = Annotated[tuple[Literal["train", "val", "test"], ...], _LISTED, Field(min_length=1)]


class EvaluationSettings(Section):
    splits: Splits = ("test",)
    maps: Annotated[tuple[UserPath, ...], _LISTED] = ()
    condition: Condition = "original"
    masks: Literal["auto", "stored", "upright"] = "auto"
    gammas: Annotated[tuple[Annotated[float, Field(gt=1)], ...], _LISTED] = (1.2, 1.5, 2, 3, 5, 10)
    judge: JudgeName | None = None
    annotations: UserPath | None = None
    segmenter: str | None = None


class TrainSettings(Section):
    autoencoders: ModelNames = (SD_VAE, SD_EMA_VAE, SDXL_VAE)
    rounds: int = Field(4, ge=1)
    grain_steps: int = Field(7000, ge=1)
    structure_steps: int = Field(1200, ge=1)
    seam_steps: int = Field(5000, ge=1)
    region_steps: int = Field(1500, ge=1)
    seed: int = 0


class SmallSettings(Section):
    """What embedded data runs with. Only these keys can differ, so that `dvc.yaml` can name each of them."""

    detector: DetectorName = "trace"
    fpr: float = 0.05
    size: int = 32
    tile: int = 32
    editors: Names = ("perturb",)
    autoencoders: Names = (SDXL_VAE,)
    jpeg_qualities: Percentages = (90, 60)
    crop_percentages: Percentages = (70,)
    splits: Splits = ("train",)
    steps: int = 2
    tokens: int = 0
    batch: int = 2
    train: TrainSettings = TrainSettings(
        autoencoders=(SD_VAE,), rounds=1, grain_steps=4, structure_steps=4, seam_steps=4, region_steps=4
    )

    def overrides(self) -> dict[str, object]:
        sections = {"detector": "", "fpr": "", "train": "", "size": "reconstruction.", "tile": "turn."}
        sections |= {"splits": "evaluation.", **dict.fromkeys(("steps", "tokens", "batch"), "students.")}
        return {sections.get(name, "bench.") + name: value for name, value in self.model_dump().items()}


class PipelineSettings(Section):
    data: UserPath = Path("data/embedded.yaml")
    annotations: UserPath | None = None
    limit: int = Field(1000, ge=1)
    autoencoders: ModelNames = (SD_VAE, SDXL_VAE)
    small: SmallSettings = SmallSettings()

    @property
    def is_embedded(self) -> bool:
        return self.data.suffix == ".yaml"


class TurnSettings(Section):
    autoencoders: ModelNames = (SD_VAE, SDXL_VAE)
    tile: int = Field(160, ge=32, le=1024, multiple_of=8)


class TraceSettings(Section):
    weights: UserPath | None = None


class LikenessSettings(Section):
    weights: UserPath | None = None
    views: int = Field(3, ge=1, le=16)


class ClassifierSettings(Section):
    ai_labels: Names = ()


class RaySettings(Section):
    address: str | None = None
    cpus: int | None = Field(None, ge=1)
    gpus: float | None = Field(None, ge=0, le=1)


class Settings(Section):
    out: UserPath = Path("overpaint-out")
    store: Annotated[str, AfterValidator(urls.without_password)] | None = None
    detector: DetectorName = "auto"
    fpr: float = Field(0.01, gt=0, lt=1)
    fdr: float | None = Field(None, gt=0, lt=1)
    calibration: UserPath | None = None
    context: bool = False
    context_model: UserPath | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    shard_size: int = Field(32, ge=1, le=4096)
    ray: RaySettings = RaySettings()
    reconstruction: ReconstructionSettings = ReconstructionSettings()
    edits: EditSettings = EditSettings()
    regap: RegapSettings = RegapSettings()
    rigid: RigidSettings = RigidSettings()
    turn: TurnSettings = TurnSettings()
    trace: TraceSettings = TraceSettings()
    likeness: LikenessSettings = LikenessSettings()
    classifier: ClassifierSettings = ClassifierSettings()
    calibrate: CalibrateSettings = CalibrateSettings()
    train: TrainSettings = TrainSettings()
    geometry: GeometrySettings = GeometrySettings()
    bench: BenchSettings = BenchSettings()
    dataset: DatasetSettings = DatasetSettings()
    judges: JudgeSettings = JudgeSettings()
    students: StudentSettings = StudentSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    pipeline: PipelineSettings = PipelineSettings()

    def open_store(self) -> Store:
        return Store.at(self.store, self.out) if self.store else Store.under(self.out)

    def changed(self, overrides: Mapping[str, object]) -> Settings:
        return _validated(self.model_dump(), overrides, "")


def load_settings(params: Path | None = None, overrides: Mapping[str, object] | None = None) -> Settings:
    """`overrides` are keyed by dotted names, such as `turn.tile`, and win over the file."""
    values = {} if params is None else read_yaml(params)
    return _validated(values, overrides or {}, f" in {params} or the flags" if params else "")


def _validated(values: dict[str, Any], overrides: Mapping[str, object], source: str) -> Settings:
    try:
        return Settings.model_validate(_merged(values, overrides))
    except ValidationError as error:
        problem = error.errors()[0]
        name = " " + ".".join(map(str, problem["loc"])) if problem["loc"] else ""
        raise SetupError(f"bad setting{name}{source}: {problem['msg'].removeprefix('Value error, ')}") from error


def _merged(values: object, overrides: Mapping[str, object]) -> dict[str, Any]:
    merged = dict(values) if isinstance(values, Mapping) else {}
    for name, value in overrides.items():
        key, dot, rest = str(name).partition(".")
        inner = {rest: value} if dot else value
        merged[key] = _merged(merged.get(key), inner) if isinstance(inner, Mapping) else inner
    return merged


def parse_assignment(text: str) -> tuple[str, object]:
    """`turn.tile=128` as a name and a YAML value."""
    name, equals, value = text.partition("=")
    if not equals:
        raise SetupError(f"--set takes KEY=VALUE, such as turn.tile=128, not {text!r}")
    return name.strip(), _parse_yaml(value, f"the value of {name}")


def read_yaml(path: Path) -> dict[str, Any]:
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
