"""How a model reads and scales its features."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Scale = Literal["robust", "standard", "minmax", "none"]
FieldType = Literal["number", "category", "text", "datetime"]
Transform = Literal["log", "sqrt", "reciprocal"]


class Spec(BaseModel):
    """Settings: immutable, and strict about names so that a typo is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class FeatureSpec(Spec):
    """Fields are named by path: `user.age` is `age` inside `user`."""

    scale: Scale = Field("robust", description="How numbers are rescaled.")
    types: dict[str, FieldType] = Field({}, description="Fields not to be read by their looks.")
    ignore: list[str] = Field([], description="Fields to leave out.")
    transforms: dict[str, Transform] = Field({}, description="Applied to a number before scaling.")
    ordered: dict[str, list[str | int]] = Field(
        {}, description="Categories in order, lowest first; read as their rank."
    )
    crosses: list[Annotated[list[str], Field(min_length=2, max_length=4)]] = Field(
        [], max_length=100, description="Groups of fields whose products are features too."
    )
    spatial_sign: bool = Field(False, description="Scale each event to unit length.")
    max_names: int | None = Field(
        None,
        ge=16,
        le=1 << 24,
        description="Numbers, and other features, that get a weight of their own. "
        "Later ones share as many again by hash. 262,144 by default; 32,768 in multiclass.",
    )
