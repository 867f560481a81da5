FROM python:3.15-slim

# WeasyPrint needs Pango, and LightGBM needs OpenMP. DejaVu covers characters that the bundled fonts lack.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core libgomp1 \
    && rm -rf /var/lib/apt/lists/*

# Database drivers and fsspec packages, such as "psycopg[binary] s3fs".
ARG EXTRA_PACKAGES=""
COPY . /source
RUN pip install --no-cache-dir "/source[cluster]" $EXTRA_PACKAGES

# The font caches need a home directory. Kubernetes' runAsNonRoot needs a numeric user.
RUN useradd --uid 10001 --user-group --create-home audit && install -d -o audit -g audit /reports
USER 10001
WORKDIR /reports
ENTRYPOINT ["bias-audit"]
CMD ["--help"]
