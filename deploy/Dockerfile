# From the repository's root: docker build --file deploy/Dockerfile --tag crawladmin .
FROM python:3.11-slim AS build
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/crawladmin && /opt/crawladmin/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY crawladmin crawladmin
COPY jobs jobs
COPY static static
COPY templates templates
RUN /opt/crawladmin/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN apt-get update && apt-get install -y --no-install-recommends tesseract-ocr && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/crawladmin /opt/crawladmin
RUN useradd --system crawladmin && install -d -o crawladmin -m 0700 /data
ENV PATH=/opt/crawladmin/bin:$PATH CRAWLADMIN_HOME=/data
USER crawladmin
VOLUME /data
EXPOSE 8000
CMD ["crawladmin", "serve", "--host", "0.0.0.0"]
