FROM python:3.12-slim
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[postgres]" \
    && useradd --create-home plainpage \
    && install -d -o plainpage /data
USER plainpage
ENV PLAINPAGE_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["plainpage"]
CMD ["serve", "--host", "0.0.0.0"]
