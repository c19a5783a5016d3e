"""gunicorn's threaded worker, which gives the reason why Symptrace refuses to start in place of a traceback."""

from gunicorn.errors import AppImportError
from gunicorn.workers.gthread import ThreadWorker


class Worker(ThreadWorker):
    def load_wsgi(self) -> None:
        from modelcore import InputError  # here, so that the master process forks without numpy's threads

        try:
            super().load_wsgi()
        except InputError as error:
            raise AppImportError(str(error)) from None
