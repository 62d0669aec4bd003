FROM python:3.12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends tesseract-ocr tini \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE .ci/constraints.txt /source/
COPY src /source/src
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[postgres]" \
    && useradd --create-home plainpage \
    && install -d -o plainpage /data
USER plainpage
ENV PLAINPAGE_DATA_DIR=/data PORT=8000
# `docker stop` kills a container after 10 seconds.
ENV PLAINPAGE_SHUTDOWN_SECONDS=9
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD python -c "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:$PORT/healthz')"
# tini reaps what a killed converter leaves behind. Without arguments, it serves on $PORT.
ENTRYPOINT ["tini", "--", "sh", "-c", "[ $# = 0 ] && set -- serve --host 0.0.0.0 --port \"$PORT\"; exec plainpage \"$@\"", "plainpage"]
CMD []
