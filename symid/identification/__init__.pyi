from .classes.disagreement import Disagreement as Disagreement
from .effects import controlled_direct_effect as controlled_direct_effect
from .effects import natural_direct_effect as natural_direct_effect
from .effects import natural_indirect_effect as natural_indirect_effect
from .effects import path_specific as path_specific
from .engine import average_treatment_effect as average_treatment_effect
from .engine import identify as identify
from .named import GapParts as GapParts
from .named import effect_on_treated as effect_on_treated
from .named import effect_on_untreated as effect_on_untreated
from .named import gap_parts as gap_parts
from .named import path_specific_effect as path_specific_effect
from .named import probability_of_necessity as probability_of_necessity
from .named import (
    probability_of_necessity_and_sufficiency as probability_of_necessity_and_sufficiency,
)
from .named import probability_of_sufficiency as probability_of_sufficiency
from .obstructions import Conflict as Conflict
from .obstructions import Hedge as Hedge
from .remedies.changes import Remedy as Remedy
from .result import Identification as Identification
from .result import PathResult as PathResult
from .sources.transport import Population as Population
from .sources.transport import transport as transport
from .verdict import is_identifiable as is_identifiable
