FROM python:3.12-slim

ENV SYMPTRACE_HOME=/data SYMPTRACE_KERNELS=/kernels PATH=/opt/symptrace/bin:$PATH
RUN useradd --create-home --uid 10001 symptrace && install -d -o symptrace -m 700 /data /kernels /keys
WORKDIR /app

COPY requirements.txt ./
RUN python3 -m venv /opt/symptrace && pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md LICENSE app.py cli.py gunicorn.conf.py /tmp/source/
COPY assets /tmp/source/assets
COPY commands /tmp/source/commands
COPY components /tmp/source/components
COPY modelcore /tmp/source/modelcore
COPY pages /tmp/source/pages
COPY workspace /tmp/source/workspace
# numba knows a source by its time, which an image keeps only to the second.
RUN pip install --no-cache-dir --no-deps /tmp/source && cp /tmp/source/gunicorn.conf.py . && rm -r /tmp/source \
    && find /opt/symptrace -name '*kernels.py' -exec touch -d @1000000000 {} +

USER symptrace
RUN symptrace compile
VOLUME /data
EXPOSE 8050
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8050/health', timeout=5)"]
CMD ["gunicorn", "app:server", "--bind", "0.0.0.0:8050"]
