"""Does an LLM judge agree with physicians as well as they agree with each other?

Only the names in ``__all__`` are public. They load on first use, so a classical analysis imports neither
PyMC, matplotlib nor torch.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
