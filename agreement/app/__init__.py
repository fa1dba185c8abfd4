"""A web app over the same plan and report. It has no statistic or reading rule of its own."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
