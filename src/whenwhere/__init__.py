"""Find when and where a sentence happens in a video, and adapt to new footage without labels.

The public names are listed in `__init__.pyi`. Each is imported when first used, so that `import whenwhere` is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
