"""What each yearling predictor is made of. Importing this module loads nothing heavy."""

from dataclasses import dataclass

BIOMECHANICS, CONFORMATION, CARDIO, PEDIGREE = "biomechanics", "conformation", "cardio", "pedigree"
OVERALL, DISTANCE = "overall", "distance"


@dataclass(frozen=True)
class Design:
    """One part of a predictor: base models on the views of one medium, under a stack."""

    name: str
    medium: str
    embeddings: tuple[str, ...] = ()
    """Views made by a pretrained backbone."""
    measures: tuple[str, ...] = ()
    """Views of named figures, any of which may be unknown."""
    clustered_by: str | None = None
    """The field of `TrainingRules` that has its number of clusters."""
    clusters_are_types: bool = False
    """Whether clusters tell of the horse. Otherwise they tell of the setting, and their means are taken out."""
    stack_sees: tuple[str, ...] = ()
    """Views that the stack is given as they are."""

    @property
    def views(self) -> tuple[str, ...]:
        return self.embeddings + self.measures


_WALK_VIEWS = ("raw_video", "keypoint_video", "recurrence_plot", "angular_field")
_SCANS = Design(CARDIO, "cardio", ("cardio_video",), clustered_by="cardio_types", clusters_are_types=True)

# Pedigree comes first, since the others are compared with it.
CLASS_PARTS = {
    design.name: design
    for design in (
        Design(PEDIGREE, "pedigree", measures=("family",)),
        Design(BIOMECHANICS, "walk", _WALK_VIEWS, ("gait",), clustered_by="clusters"),
        Design(CONFORMATION, "photo", ("photo",), ("proportions",), stack_sees=("proportions",)),
        _SCANS,
    )
}
DISTANCE_PARTS = {
    design.name: design
    for design in (
        Design(PEDIGREE, "pedigree", measures=("family_distance",)),
        Design(BIOMECHANICS, "walk", ("keypoint_video",), ("gait",), clustered_by="clusters"),
        Design(CONFORMATION, "photo", ("photo",), ("proportions",)),
        _SCANS,
    )
}

PREDICTORS = (*CLASS_PARTS, OVERALL, DISTANCE)
"""In the order in which they are trained."""
SHORTLIST_ORDER = (OVERALL, BIOMECHANICS, CONFORMATION, CARDIO, PEDIGREE)
"""The first of these that has a champion gives a shortlist its probabilities."""
MEDIA = ("walk", "photo", "cardio")
FEWEST_TO_JOIN = 30
"""A part that no gate has judged needs this many horses of each class to be joined with others."""
