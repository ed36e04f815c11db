FROM python:3.11-slim

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/var/cache/headrace

WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY headrace headrace
COPY learners learners
COPY service service
RUN pip install -c constraints.txt . \
    && useradd --uid 10001 --create-home headrace \
    && install -d -o headrace /data /secrets "$NUMBA_CACHE_DIR"

USER 10001
WORKDIR /data
RUN headrace compile

ENV HEADRACE_HOST=0.0.0.0 HEADRACE_PORT=8000 HEADRACE_DATA=/data
EXPOSE 8000
# On a processor unlike the builder's, the first start compiles the kernels again.
HEALTHCHECK --interval=10s --start-period=5m \
    CMD python -c "import urllib.request as u; u.urlopen('http://127.0.0.1:$HEADRACE_PORT/readyz')"
CMD ["headrace", "serve"]
