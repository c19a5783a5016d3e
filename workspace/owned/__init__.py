"""One owner's view of the store, the cache and the job queue. Pages reach them through this alone."""

from workspace.owned.uploads import OwnedUploads


class Workspace(OwnedUploads):
    """An owner's records, jobs and uploads."""
