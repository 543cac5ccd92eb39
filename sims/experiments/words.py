"""How many words can evolve, if a glimpse of the cue sets off the call and templates hear it?"""

from .languages import study_of

STUDY = study_of("words", counts=(8, 16, 32), shown=8)
