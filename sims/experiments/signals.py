"""A sender sees one of K cues, and has only rhythm to name it by. Do words evolve?"""

from .languages import study_of

STUDY = study_of("signals", counts=(2, 4, 6, 8), shown=4, episodes_per_cue=4)
