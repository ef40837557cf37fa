from .errors import InputError as InputError
from .errors import TrialwiseWarning as TrialwiseWarning
from .version import __version__ as __version__
