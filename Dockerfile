FROM --platform=$BUILDPLATFORM golang:1.26 AS build
# The image may be a patch release behind go.mod.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X $(go list -m)/internal/buildinfo.version=$VERSION" -o /plinth ./cmd/plinth

# Tesseract reads scanned documents, and curl is for health checks. Backups need a pg_dump
# as new as the database, which only PostgreSQL's own repository has.
FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tzdata tesseract-ocr tesseract-ocr-chi-sim postgresql-common \
    && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
    && apt-get install -y --no-install-recommends postgresql-client-18 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home plinth \
    && install -d -o plinth -m 0700 /data
COPY --from=build /plinth /usr/local/bin/plinth
USER 10001
ENV PLINTH_LISTEN=0.0.0.0:8080 PLINTH_DATA=/data
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=30s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["plinth"]
CMD ["serve"]
