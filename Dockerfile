FROM python:3.12-slim

ENV SYMPTRACE_HOME=/data SYMPTRACE_KERNELS=/kernels
RUN useradd --create-home symptrace && install -d -o symptrace /data /kernels
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY app.py cli.py gunicorn.conf.py ./
COPY assets assets
COPY components components
COPY modelcore modelcore
COPY pages pages
COPY workspace workspace

USER symptrace
VOLUME /data
EXPOSE 8050
CMD ["gunicorn", "app:server", "--bind", "0.0.0.0:8050"]
