"""What the models see of a pedigree. Importing this module loads nothing heavy."""

EXTRACTOR = "family-1"

VIEWS = {
    "family": (
        "sire_merit",
        "sire_elite_share",
        "dam_merit",
        "dam_elite_share",
        "dam_own_merit",
        "male",
        "foaling_day",
    ),
    "family_distance": ("sire_distance", "dam_distance", "dam_own_distance"),
}
